#include "netstack-shim/egress/http/first_line.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "policy/net/http_token.h"

/* The first eight letters of the verbs that servers are known to take without a version. */
#define KNOWN_VERBS                                                                            \
	" acl bind checkout connect copy delete get head link lock m-search merge mkactivi"    \
	" mkcalend mkcol move notify options patch post pri propfind proppatc purge put query" \
	" rebind report search source subscrib trace unbind unlink unlock unsubscr "

static bool word_is(const struct first_line *line, const char *text)
{
	return line->word_size == strlen(text) && memcmp(line->word, text, line->word_size) == 0;
}

static bool is_known_method(const struct first_line *line)
{
	char spaced[sizeof(line->word) + 3];

	snprintf(spaced, sizeof(spaced), " %.*s ", (int)line->word_size, line->word);
	return strstr(KNOWN_VERBS, spaced) != NULL;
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
		return http_is_token_byte(byte) ? LINE_UNDECIDED : LINE_OTHER;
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
