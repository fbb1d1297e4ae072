#include "base/escape.h"

#include <stdint.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

static const struct {
	uint32_t first;
	uint32_t last;
} unsafe_ranges[] = {
	{0x00, 0x1f},	    /* C0 controls */
	{0x7f, 0x9f},	    /* DEL and C1 controls */
	{0xad, 0xad},	    /* soft hyphen */
	{0x061c, 0x061c},   /* Arabic letter mark */
	{0x180e, 0x180e},   /* Mongolian vowel separator */
	{0x200b, 0x200f},   /* zero-width characters and direction marks */
	{0x2028, 0x202e},   /* line and paragraph separators, embeddings and overrides */
	{0x2060, 0x206f},   /* invisible operators and isolates */
	{0xd800, 0xdfff},   /* surrogates */
	{0xfeff, 0xfeff},   /* byte order mark */
	{0xfff9, 0xfffb},   /* annotations */
	{0xe0000, 0xe007f}, /* tags */
	{0x110000, UINT32_MAX},
};

/* Returns the length of the character, or 0 if it is malformed or overlong. */
static size_t decode(const unsigned char *bytes, uint32_t *out)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

	*out = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

	*out &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*out = *out << 6 | (bytes[i] & 0x3f);
	}
	return *out >= smallest[length] ? length : 0;
}

/* Returns the length of the first character if it can be shown as it is, else 0. */
static size_t safe_length(const char *text)
{
	uint32_t code;
	size_t length = decode((const unsigned char *)text, &code);

	for (size_t i = 0; i < ARRAY_LENGTH(unsafe_ranges); i++)
		if (code >= unsafe_ranges[i].first && code <= unsafe_ranges[i].last)
			return 0;
	return code == '\\' ? 0 : length;
}

static char *put_escape(char *next, unsigned char byte)
{
	static const char named[] = "\n\r\t\\";
	static const char digits[] = "0123456789abcdef";
	const char *found = byte ? strchr(named, byte) : NULL;

	*next++ = '\\';
	if (found) {
		*next++ = "nrt\\"[found - named];
		return next;
	}
	*next++ = 'x';
	*next++ = digits[byte >> 4];
	*next++ = digits[byte & 0xf];
	return next;
}

char *escape_text(const char *text)
{
	char *escaped = must_have(calloc(strlen(text) + 1, strlen("\\xNN")));
	char *next = escaped;

	while (*text) {
		size_t length = safe_length(text);

		if (length == 0) {
			next = put_escape(next, (unsigned char)*text++);
			continue;
		}
		next = mempcpy(next, text, length);
		text += length;
	}
	return escaped;
}

char *escape_lines(const char *bytes, size_t size)
{
	scoped_free char *text = memcpy(must_have(calloc(size + 1, 1)), size ? bytes : "", size);
	char *escaped = must_have(calloc(size + 1, strlen("\\xNN")));
	char *next = escaped;

	for (size_t at = 0; at < size;) {
		const size_t length =
			text[at] && strchr("\n\t\\", text[at]) ? 1 : safe_length(text + at);

		next = length ? mempcpy(next, text + at, length)
			      : put_escape(next, (unsigned char)text[at]);
		at += length ? length : 1;
	}
	return escaped;
}

char *escape_shell_word(const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+./:@%,";

	if (*text && text[strspn(text, plain)] == '\0')
		return text_copy(text);

	scoped_free char *escaped = escape_text(text);
	const char *opening = text_equal(escaped, text) ? "'" : "$'";
	char *word = must_have(calloc(strlen(text) + 1, strlen("'\"'\"$'")));
	char *next = stpcpy(word, opening);

	for (; *text; text++) {
		if (*text == '\'')
			next = stpcpy(stpcpy(next, "'\"'\""), opening);
		else
			*next++ = *text;
	}
	*next = '\'';
	return word;
}
