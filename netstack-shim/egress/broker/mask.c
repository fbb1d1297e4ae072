#include "netstack-shim/egress/broker/mask.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "netstack-shim/egress/core/wipe.h"
#include "policy/net/secrets.h"

struct escaping {
	const char *plain; /* the punctuation that stays as it is; NULL for all but `escaped` */
	const char *escaped;
	enum {
		PERCENT_UPPER,
		PERCENT_LOWER,
		BACKSLASH,
		UNICODE
	} style;
};

static const struct escaping escapings[] = {
	{"-._~", NULL, PERCENT_UPPER},	{"-._~", NULL, PERCENT_LOWER},
	{"-._~/", NULL, PERCENT_UPPER}, {"-._~!*'()", NULL, PERCENT_UPPER},
	{NULL, "\"\\", BACKSLASH},	{NULL, "\"\\/", BACKSLASH},
	{NULL, "<>&", UNICODE},		{NULL, "<>&='", UNICODE},
};

static void add_form(struct mask *mask, const char *form)
{
	if (strlen(form) < SECRET_SHORTEST || text_list_has(&mask->forms, form))
		return;
	text_list_add(&mask->forms, text_copy(form));
	mask->longest = MAX(mask->longest, strlen(form));
	for (; *form; form++)
		mask->punctuation[*form & 0x7f] = true;
}

static char *put_escaped(char *out, char byte, const struct escaping *how)
{
	const bool is_listed = how->plain
				       ? !isalnum((unsigned char)byte) && !strchr(how->plain, byte)
				       : strchr(how->escaped, byte) != NULL;

	if (is_listed && how->style == UNICODE)
		return out + sprintf(out, "\\u%04x", byte);
	if (is_listed && how->style != BACKSLASH)
		return out + sprintf(out, how->style == PERCENT_UPPER ? "%%%02X" : "%%%02x", byte);
	if (is_listed || (how->style == UNICODE && strchr("\"\\", byte)))
		*out++ = '\\';
	*out++ = byte;
	return out;
}

static void add_escaped(struct mask *mask, const char *value)
{
	scoped_wipe char *form = must_have(malloc(strlen(value) * strlen("\\u0000") + 1));

	add_form(mask, value);
	for (size_t i = 0; i < sizeof(escapings) / sizeof(*escapings); i++) {
		char *end = form;

		for (const char *byte = value; *byte; byte++)
			end = put_escaped(end, *byte, &escapings[i]);
		*end = '\0';
		add_form(mask, form);
	}
}

/* Only the digits that do not depend on the `shift` bytes before the value, or on any after it. */
static void add_base64(struct mask *mask, const char *value, size_t shift)
{
	const size_t size = shift + strlen(value);
	scoped_wipe char *shifted = must_have(calloc(1, size + 1));
	scoped_wipe char *digits = must_have(malloc(size * 2 + 4));
	char *form = digits + (shift * 8 + 5) / 6;

	memcpy(shifted + shift, value, size - shift);
	EVP_EncodeBlock((uint8_t *)digits, (uint8_t *)shifted, (int)size);
	digits[size * 8 / 6] = '\0';
	add_escaped(mask, form);
	for (char *digit = form; (digit = strpbrk(digit, "+/"));)
		*digit = *digit == '+' ? '-' : '_';
	add_form(mask, form);
}

void mask_add(struct mask *mask, const char *value)
{
	add_escaped(mask, value);
	for (size_t shift = 0; shift < 3; shift++)
		add_base64(mask, value, shift);
}

void mask_free(struct mask *mask)
{
	for (size_t i = 0; i < mask->forms.count; i++)
		wipe_free(mask->forms.items[i]);
	free(mask->forms.items);
	wipe_free(mask->held);
	*mask = (struct mask){0};
}

/* It searches `original`, so that hiding one form cannot hide the start of another. */
static void overwrite(const struct mask *mask, const uint8_t *original, uint8_t *copy, size_t size)
{
	for (size_t i = 0; i < mask->forms.count; i++) {
		const char *form = mask->forms.items[i];
		const size_t length = strlen(form);

		for (const uint8_t *at = original;
		     (at = memmem(at, size - (size_t)(at - original), form, length)); at++)
			memset(copy + (at - original), '*', length);
	}
}

void mask_whole(const struct mask *mask, uint8_t *bytes, size_t size)
{
	if (size == 0 || mask->forms.count == 0)
		return;

	scoped_wipe uint8_t *original = memcpy(must_have(malloc(size)), bytes, size);

	overwrite(mask, original, bytes, size);
}

static bool is_in_word(const struct mask *mask, uint8_t byte)
{
	return byte > 0 && byte < 0x80 &&
	       (isalnum(byte) || strchr("+/=-_.~%\\", byte) || mask->punctuation[byte]);
}

static size_t last_word_size(const struct mask *mask, const uint8_t *bytes, size_t size)
{
	size_t word = 0;

	while (word < MIN(size, mask->longest - 1) && is_in_word(mask, bytes[size - 1 - word]))
		word++;
	return word;
}

/* `held` has the bytes as they came, and then as many as they are to go. */
void mask_stream(struct mask *mask, struct span input, bool is_last, struct evbuffer *out)
{
	const size_t size = mask->held_size + input.size;

	if (size == 0)
		return;
	if (mask->forms.count == 0) {
		evbuffer_add(out, input.bytes, input.size);
		return;
	}

	uint8_t *original = must_have(malloc(2 * size));
	uint8_t *copy = original + size;

	if (mask->held_size > 0) {
		memcpy(original, mask->held, mask->held_size);
		memcpy(copy, mask->held + mask->held_size, mask->held_size);
	}
	if (input.size > 0) {
		memcpy(original + mask->held_size, input.bytes, input.size);
		memcpy(copy + mask->held_size, input.bytes, input.size);
	}
	overwrite(mask, original, copy, size);

	const size_t kept = is_last ? 0 : last_word_size(mask, original, size);

	evbuffer_add(out, copy, size - kept);
	memmove(original, copy - kept, kept);
	memmove(original + kept, copy + size - kept, kept);
	wipe_free(mask->held);
	mask->held = original;
	mask->held_size = kept;
}
