#include "netstack-shim/egress/http/start_line.h"

#include <ctype.h>
#include <string.h>

#include "policy/net/http_token.h"

#define VERSION_START "HTTP/1."
#define OTHER_VERSION "a version other than HTTP/1.0 and 1.1"

enum {
	VERSION_SIZE = sizeof(VERSION_START),
	STATUS_SIZE = 3,
};

enum word {
	WORD_VERB,
	WORD_TARGET,
	WORD_VERSION,
	WORD_STATUS,
	WORD_REASON,
};

static enum word current_word(const struct start_line *line)
{
	return line->is_reply ? WORD_VERSION + line->word : line->word;
}

/* A server that ignores case would frame these otherwise than the reader does. */
static bool is_disguised(const char *verb, const char *special)
{
	return strcasecmp(verb, special) == 0 && strcmp(verb, special) != 0;
}

static const char *check_word(const struct start_line *line)
{
	const enum word word = current_word(line);

	if (word == WORD_VERSION)
		return line->word_size == VERSION_SIZE ? NULL : OTHER_VERSION;
	if (word == WORD_STATUS)
		return line->word_size == STATUS_SIZE ? NULL : HTTP_MALFORMED;
	if (is_disguised(line->verb, "HEAD") || is_disguised(line->verb, "CONNECT"))
		return "a verb that must be in capitals";
	return line->word_size > 0 || word == WORD_REASON ? NULL : HTTP_MALFORMED;
}

static const char *read_byte(struct start_line *line, uint8_t byte)
{
	const size_t at = line->word_size++;

	switch (current_word(line)) {
	case WORD_VERB:
		if (!http_is_token_byte(byte))
			return HTTP_MALFORMED;
		if (at + 1 == sizeof(line->verb))
			return "a verb of more than 63 bytes";
		line->verb[at] = (char)byte;
		return NULL;
	case WORD_TARGET:
		return byte == '\t' ? HTTP_MALFORMED : NULL;
	case WORD_VERSION:
		if (at < strlen(VERSION_START))
			return byte == (uint8_t)VERSION_START[at] ? NULL : OTHER_VERSION;
		line->minor = byte == '1';
		return at < VERSION_SIZE && (byte == '0' || byte == '1') ? NULL : OTHER_VERSION;
	case WORD_STATUS:
		if (at >= STATUS_SIZE || !isdigit(byte))
			return HTTP_MALFORMED;
		line->status = line->status * 10 + (byte - '0');
		return NULL;
	case WORD_REASON:
		break;
	}
	return NULL;
}

const char *start_line_read(struct start_line *line, struct span piece, struct span *text)
{
	const char *fault = NULL;

	*text = (struct span){piece.bytes, 0};
	for (size_t i = 0; i < piece.size && !fault; i++) {
		const enum word word = current_word(line);

		/* Both kinds of line have three words, and the third takes what is left. */
		if (piece.bytes[i] == ' ' && line->word < 2) {
			fault = check_word(line);
			line->word++;
			line->word_size = 0;
			continue;
		}
		fault = read_byte(line, piece.bytes[i]);
		if ((word == WORD_TARGET || word == WORD_REASON) && text->size++ == 0)
			text->bytes = piece.bytes + i;
	}
	return fault;
}

const char *start_line_end(const struct start_line *line)
{
	const enum word last_needed = line->is_reply ? WORD_STATUS : WORD_VERSION;

	return current_word(line) < last_needed ? HTTP_MALFORMED : check_word(line);
}

bool start_line_has_verb(const struct start_line *line, const char *verb)
{
	return strcmp(line->verb, verb) == 0;
}
