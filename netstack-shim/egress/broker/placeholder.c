#include "netstack-shim/egress/broker/placeholder.h"

#include <ctype.h>
#include <event2/http.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/wipe.h"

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

static bool field_shows(const struct http_field *field, const char *placeholder)
{
	scoped_free char *basic = decode_basic(field->value);

	return strstr(field->name, placeholder) || strstr(field->value, placeholder) ||
	       (basic && strstr(basic, placeholder));
}

bool placeholder_is_seen(const struct http_message *request, const char *placeholder)
{
	for (size_t i = 0; i < request->field_count; i++)
		if (field_shows(&request->fields[i], placeholder))
			return true;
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

static bool is_named(const struct placeholders *placeholders, size_t secret, const char *place)
{
	return secret_has_place(&placeholders->rules->secrets[secret], placeholders->destination,
				place);
}

/* With `_` for `-`, a server may take a usual field for any other. */
static bool authenticates(const struct placeholders *placeholders, size_t secret,
			  const struct http_field *field)
{
	scoped_free char *place = text_format(SECRET_HEADER "%s", field->name);

	return (!strchr(field->name, '_') && http_name_in(field->name, authenticating)) ||
	       is_named(placeholders, secret, place);
}

static bool field_has_token(const struct http_field *field, const char *placeholder)
{
	scoped_free char *basic = decode_basic(field->value);

	return has_token(basic ? basic : field->value, placeholder);
}

static const char *first_parameter(const char *target)
{
	const char *mark = strchr(target, '?');

	return mark ? mark + 1 : NULL;
}

static const char *next_parameter(const char *parameter)
{
	const char *mark = strchr(parameter, '&');

	return mark ? mark + 1 : NULL;
}

/*
 * The parameter as a place, if the placeholder is all of its value; else NULL. In a longer value, a
 * server that also splits at `;` could find it under another name. The caller frees the result.
 */
static char *parameter_holding(const char *parameter, const char *placeholder)
{
	const size_t name_size = strcspn(parameter, "=&");
	const char *value = parameter + name_size + 1;

	if (parameter[name_size] != '=' || !text_starts(value, placeholder) ||
	    strcspn(value, "&") != strlen(placeholder))
		return NULL;
	return text_format(SECRET_QUERY "%.*s", (int)name_size, parameter);
}

static bool is_used_in_parameter(const struct placeholders *placeholders, size_t secret,
				 const char *parameter)
{
	scoped_free char *place = parameter_holding(parameter, placeholders->texts->items[secret]);

	return place && is_named(placeholders, secret, place);
}

bool placeholder_is_used(const struct placeholders *placeholders, size_t secret,
			 const struct http_message *request)
{
	for (size_t i = 0; i < request->field_count; i++)
		if (field_has_token(&request->fields[i], placeholders->texts->items[secret]) &&
		    authenticates(placeholders, secret, &request->fields[i]))
			return true;
	for (const char *parameter = first_parameter(request->first); parameter;
	     parameter = next_parameter(parameter))
		if (is_used_in_parameter(placeholders, secret, parameter))
			return true;
	return false;
}

/* Takes `place`, which may be NULL. Returns whether --secret could name it. */
static bool offer(struct text_list *places, char *place)
{
	const bool is_valid = place && secret_place_is_valid(place);

	if (is_valid)
		text_list_add(places, place);
	else
		free(place);
	return is_valid;
}

bool placeholder_find_misplaced(const struct placeholders *placeholders, size_t secret,
				const struct http_message *request, struct text_list *places)
{
	const char *text = placeholders->texts->items[secret];
	bool is_elsewhere =
		memmem(request->first, strcspn(request->first, "?"), text, strlen(text));

	for (size_t i = 0; i < request->field_count; i++) {
		const struct http_field *field = &request->fields[i];

		if (!field_has_token(field, text))
			is_elsewhere |= field_shows(field, text);
		else if (!authenticates(placeholders, secret, field))
			is_elsewhere |=
				!offer(places, text_format(SECRET_HEADER "%s", field->name));
	}
	for (const char *parameter = first_parameter(request->first); parameter;
	     parameter = next_parameter(parameter))
		if (memmem(parameter, strcspn(parameter, "&"), text, strlen(text)) &&
		    !is_used_in_parameter(placeholders, secret, parameter))
			is_elsewhere |= !offer(places, parameter_holding(parameter, text));
	return is_elsewhere;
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

void placeholder_fill(const struct placeholders *placeholders, char *const values[],
		      const struct http_field *field, struct evbuffer *out)
{
	char *due[NET_MOST_SECRETS] = {0};

	for (size_t i = 0; i < placeholders->texts->count; i++)
		if (values[i] && authenticates(placeholders, i, field))
			due[i] = values[i];

	scoped_free char *basic = decode_basic(field->value);
	struct evbuffer *credentials = must_have(evbuffer_new());

	if (!basic)
		replace(field->value, placeholders->texts, due, out);
	else if (replace(basic, placeholders->texts, due, credentials))
		put_basic(credentials, out);
	else
		evbuffer_add(out, field->value, strlen(field->value));
	evbuffer_free(credentials);
}

char *placeholder_escape_value(const char *value)
{
	/* libevent allocates with malloc(3), and wipes what it frees. */
	return must_have(evhttp_uriencode(value, -1, false));
}

void placeholder_fill_target(const struct placeholders *placeholders, char *const values[],
			     const char *target, struct evbuffer *out)
{
	const char *unwritten = target;
	uint64_t replaced = 0;

	for (const char *parameter = first_parameter(target); parameter;
	     parameter = next_parameter(parameter)) {
		for (size_t i = 0; i < placeholders->texts->count; i++) {
			if (!values[i] || replaced >> i & 1 ||
			    !is_used_in_parameter(placeholders, i, parameter))
				continue;

			scoped_wipe char *escaped = placeholder_escape_value(values[i]);

			evbuffer_add(out, unwritten,
				     (size_t)(strchr(parameter, '=') + 1 - unwritten));
			evbuffer_add(out, escaped, strlen(escaped));
			unwritten = strchrnul(parameter, '&');
			replaced |= (uint64_t)1 << i;
		}
	}
	evbuffer_add(out, unwritten, strlen(unwritten));
}
