#include "netstack-shim/egress/broker/placeholder.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/wipe.h"
#include "policy/net/secrets.h"

#define BASIC "Basic "

/* A server could store any other field, and show it to somebody later. */
static const char *const authenticating[] = {
	"Authorization",
	"X-Api-Key",
	"Api-Key",
	"ApiKey",
	"X-Goog-Api-Key",
	"X-Auth-Token",
	"X-Auth-Key",
	"X-Access-Token",
	"Private-Token",
	"Job-Token",
	"Deploy-Token",
	"X-Vault-Token",
	"X-NuGet-ApiKey",
	"X-JFrog-Art-Api",
	"DD-Api-Key",
	"Ocp-Apim-Subscription-Key",
	NULL,
};

/* USER:PASSWORD, which the caller frees; or NULL if the value is something else. */
static char *decode_basic(const char *value)
{
	if (strncasecmp(value, BASIC, strlen(BASIC)) != 0)
		return NULL;

	const char *digits = value + strlen(BASIC);
	scoped_free char *text = must_have(calloc(1, strlen(digits) + 1));
	const int size =
		EVP_DecodeBlock((uint8_t *)text, (const uint8_t *)digits, (int)strlen(digits));

	return size > 0 && strchr(text, ':') ? move_pointer(&text) : NULL;
}

static bool is_token_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '-';
}

static bool is_token_at(const char *text, const char *at, const char *token)
{
	return (at == text || !is_token_byte(at[-1])) && text_starts(at, token) &&
	       !is_token_byte(at[strlen(token)]);
}

static bool has_token(const char *text, const char *token)
{
	for (const char *at = text; (at = strstr(at, token)); at++)
		if (is_token_at(text, at, token))
			return true;
	return false;
}

bool placeholder_is_seen(const struct http_message *request, const char *placeholder)
{
	for (size_t i = 0; i < request->field_count; i++) {
		const struct http_field *field = &request->fields[i];
		scoped_free char *basic = decode_basic(field->value);

		if (strstr(field->name, placeholder) || strstr(field->value, placeholder) ||
		    (basic && strstr(basic, placeholder)))
			return true;
	}
	return strstr(request->first, placeholder) != NULL;
}

static bool is_current(const char *mark, size_t size, const struct text_list *placeholders)
{
	for (size_t i = 0; i < placeholders->count; i++)
		if (memmem(placeholders->items[i], strlen(placeholders->items[i]), mark, size))
			return true;
	return false;
}

static bool has_stale(const char *text, const struct text_list *placeholders)
{
	const size_t size = strlen(PLACEHOLDER_MARK) + PLACEHOLDER_LETTERS;

	for (const char *at = text; (at = strstr(at, PLACEHOLDER_MARK));) {
		const size_t letters = strspn(at, PLACEHOLDER_ALPHABET);

		at += letters;
		if (letters >= size && text_starts(at - size, PLACEHOLDER_MARK) &&
		    !isalnum((unsigned char)*at) && !is_current(at - size, size, placeholders))
			return true;
	}
	return false;
}

bool placeholder_is_stale(const struct http_message *request, const struct text_list *placeholders)
{
	for (size_t i = 0; i < request->field_count; i++) {
		scoped_free char *basic = decode_basic(request->fields[i].value);

		if (has_stale(basic ? basic : request->fields[i].value, placeholders))
			return true;
	}
	return has_stale(request->first, placeholders);
}

/* With `_` for `-`, a server may take it for any other field. */
static bool authenticates(const struct http_field *field)
{
	return !strchr(field->name, '_') && http_name_in(field->name, authenticating);
}

static bool is_used_in(const struct http_field *field, const char *placeholder)
{
	if (!authenticates(field))
		return false;

	scoped_free char *basic = decode_basic(field->value);

	return has_token(basic ? basic : field->value, placeholder);
}

bool placeholder_is_used(const struct http_message *request, const char *placeholder)
{
	for (size_t i = 0; i < request->field_count; i++)
		if (is_used_in(&request->fields[i], placeholder))
			return true;
	return false;
}

/* Each is replaced once, or a short head could become a huge one. Returns whether any was. */
static bool replace(const char *text, const struct text_list *placeholders, char *const values[],
		    struct evbuffer *out)
{
	uint64_t replaced = 0;

	for (const char *at = text; *at;) {
		size_t i = 0;

		while (i < placeholders->count && (!values[i] || replaced >> i & 1 ||
						   !is_token_at(text, at, placeholders->items[i])))
			i++;
		if (i == placeholders->count) {
			evbuffer_add(out, at++, 1);
			continue;
		}
		evbuffer_add(out, values[i], strlen(values[i]));
		at += strlen(placeholders->items[i]);
		replaced |= (uint64_t)1 << i;
	}
	return replaced != 0;
}

static void put_basic(struct evbuffer *credentials, struct evbuffer *out)
{
	const size_t size = evbuffer_get_length(credentials);
	scoped_wipe char *digits = must_have(malloc(size * 2 + 4));

	EVP_EncodeBlock((uint8_t *)digits, evbuffer_pullup(credentials, -1), (int)size);
	evbuffer_add(out, BASIC, strlen(BASIC));
	evbuffer_add(out, digits, strlen(digits));
}

void placeholder_fill(const struct http_field *field, const struct text_list *placeholders,
		      char *const values[], struct evbuffer *out)
{
	if (!authenticates(field)) {
		evbuffer_add(out, field->value, strlen(field->value));
		return;
	}

	scoped_free char *basic = decode_basic(field->value);
	struct evbuffer *credentials = must_have(evbuffer_new());

	if (!basic)
		replace(field->value, placeholders, values, out);
	else if (replace(basic, placeholders, values, credentials))
		put_basic(credentials, out);
	else
		evbuffer_add(out, field->value, strlen(field->value));
	evbuffer_free(credentials);
}
