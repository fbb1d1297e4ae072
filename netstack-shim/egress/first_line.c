#include "netstack-shim/egress/first_line.h"

#include <ctype.h>
#include <string.h>

static bool word_is(const struct first_line *line, const char *text)
{
	return line->word_size == strlen(text) && memcmp(line->word, text, line->word_size) == 0;
}

static bool is_method_byte(uint8_t byte)
{
	return isalnum(byte) || (byte && strchr("!#$%&'*+-.^_`|~", byte));
}

static void end_word(struct first_line *line)
{
	if (line->words == 1 && line->word_size > 0) {
		line->is_get = word_is(line, "get");
		line->is_preface = word_is(line, "pri");
	}
	line->word_size = 0;
}

static enum first_line_kind read_byte(struct first_line *line, uint8_t byte)
{
	if (isspace(byte)) {
		end_word(line);
		return byte == '\n' && line->words > 0 ? LINE_OTHER : LINE_UNDECIDED;
	}
	if (line->word_size == 0 && line->words < 3)
		line->words++;
	if (line->word_size < sizeof(line->word))
		line->word[line->word_size++] = (char)tolower(byte);
	if (line->words == 1)
		return is_method_byte(byte) ? LINE_UNDECIDED : LINE_OTHER;
	/* An HTTP/0.9 request has no version, and can still name a host in its URL. */
	if (line->words == 2 && line->is_get && (word_is(line, "http:") || word_is(line, "https:")))
		return LINE_HTTP;
	return word_is(line, "http/") ? LINE_HTTP : LINE_UNDECIDED;
}

void first_line_read(struct first_line *line, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size && line->kind == LINE_UNDECIDED; i++)
		line->kind = read_byte(line, bytes[i]);
}
