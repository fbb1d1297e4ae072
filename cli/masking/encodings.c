#include "cli/masking/encodings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/scoped.h"

#define BASE64_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Leaves out the first `skipped` bits, and those at the end that do not fill a digit. */
static char *digits_of(const char *value, size_t skipped, size_t width, const char *alphabet)
{
	const uint8_t *bytes = (const uint8_t *)value;
	const size_t bits = strlen(value) * 8;
	char *text = must_have(calloc(bits / width + 1, 1));
	char *next = text;

	for (size_t at = skipped; at + width <= bits; at += width) {
		const unsigned pair = (unsigned)bytes[at / 8] << 8 | bytes[at / 8 + 1];

		*next++ = alphabet[pair >> (16 - width - at % 8) & ((1U << width) - 1)];
	}
	return text;
}

void encodings_list(const char *value, struct text_list *out)
{
	text_list_add(out, digits_of(value, 0, 4, "0123456789abcdef"));
	/* What comes before the value, such as "user:", decides where its first digit starts. */
	for (size_t skipped = 0; skipped < 6; skipped += 2) {
		text_list_add(out, digits_of(value, skipped, 6, BASE64_START "+/"));
		text_list_add(out, digits_of(value, skipped, 6, BASE64_START "-_"));
	}
}

/* Two hex digits follow the first `lead` bytes. */
static size_t read_hex(const char *bytes, size_t size, size_t lead, char *out)
{
	if (size < lead + 2)
		return 0;

	const char digits[] = {bytes[lead], bytes[lead + 1], '\0'};

	if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
		return 1;
	*out = (char)strtoul(digits, NULL, 16);
	return lead + 2;
}

static bool starts(const char *bytes, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static size_t read_backslash(const char *bytes, size_t size, char *out)
{
	static const char letters[] = "nrt";

	if (size < 2)
		return 0;
	if (bytes[1] == 'x')
		return read_hex(bytes, size, strlen("\\x"), out);
	if (starts(bytes, size, "\\u00"))
		return read_hex(bytes, size, strlen("\\u00"), out);

	const char *letter = bytes[1] ? strchr(letters, bytes[1]) : NULL;

	*out = *(letter ? &"\n\r\t"[letter - letters] : &bytes[1]);
	return 2;
}

size_t encodings_unescape(enum escaping escaping, const char *bytes, size_t size, char *out)
{
	static const char *const quotes_in_quotes[] = {"'\\''", "'\"'\"'", "'\"'\"$'"};

	*out = bytes[0];
	if (escaping == ESCAPING_PERCENT && bytes[0] == '%')
		return read_hex(bytes, size, strlen("%"), out);
	if (escaping == ESCAPING_BACKSLASH && bytes[0] == '\\')
		return read_backslash(bytes, size, out);
	if (escaping != ESCAPING_QUOTE || bytes[0] != '\'')
		return 1;
	for (size_t i = 0; i < ARRAY_LENGTH(quotes_in_quotes); i++)
		if (starts(bytes, size, quotes_in_quotes[i]))
			return strlen(quotes_in_quotes[i]);
	return 1;
}
