#include "netstack-shim/egress/http/first_line.h"

#include <ctype.h>
#include <http_parser.h>
#include <string.h>

static bool word_is(const struct first_line *line, const char *text)
{
	return line->word_size == strlen(text) && memcmp(line->word, text, line->word_size) == 0;
}

static bool is_method_byte(uint8_t byte)
{
	return isalnum(byte) || (byte && strchr("!#$%&'*+-.^_`|~", byte));
}

static bool is_known_method(const struct first_line *line)
{
#define IS_IT(number, name, spelling) strncasecmp(line->word, #spelling, sizeof(line->word)) == 0 ||
	return HTTP_METHOD_MAP(IS_IT) false;
}

static void end_word(struct first_line *line)
{
	if (line->words == 1 && line->word_size > 0) {
		line->has_method = is_known_method(line);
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
	/* Node's server, for one, takes a request with no version or with another protocol's. */
	if (line->words == 2 && line->has_method && !line->is_preface &&
	    (word_is(line, "/") || word_is(line, "*") || word_is(line, "http:") ||
	     word_is(line, "https:")))
		return LINE_HTTP;
	return word_is(line, "http/") || word_is(line, "rtsp/") || word_is(line, "ice/")
		       ? LINE_HTTP
		       : LINE_UNDECIDED;
}

void first_line_read(struct first_line *line, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size && line->kind == LINE_UNDECIDED; i++)
		line->kind = read_byte(line, bytes[i]);
}
