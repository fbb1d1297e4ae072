#include "cli/masking/masking.h"

#include <string.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/masking/confidential.h"
#include "cli/masking/encodings.h"
#include "cli/masking/file_paths.h"

#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+"

static struct text_list known;	 /* each NAME=VALUE; the owner of a match is an index plus one */
static struct string_set *forms; /* in which those values may turn up; NULL while there is none */
static struct text_list words;	 /* those of them whose value is a plain word */
static struct text_list arguments;
static char **shown_arguments;

static uint32_t latest_owner(void)
{
	return (uint32_t)known.count;
}

static void add_encodings(const char *value, enum match_mode mode)
{
	scoped_list encoded = {0};

	encodings_list(value, &encoded);
	for (size_t i = 0; i < encoded.count; i++)
		if (strlen(encoded.items[i]) >= CONFIDENTIAL_SHORTEST)
			string_set_add(forms, encoded.items[i], strlen(encoded.items[i]), mode,
				       latest_owner());
}

static void add_lines(const char *value)
{
	while (*(value += strspn(value, " \t\r\n"))) {
		const size_t length = strcspn(value, "\r\n");

		if (length >= CONFIDENTIAL_SHORTEST)
			string_set_add(forms, value, length, MATCH_CUT, latest_owner());
		value += length;
	}
}

/* Not fragments of the whole value, or a URL would take every "https://" with it. */
static void add_long_words(const char *value)
{
	while (*(value += strcspn(value, WORD_BYTES))) {
		const size_t length = strspn(value, WORD_BYTES);

		if (length >= FRAGMENT_BYTES)
			string_set_add(forms, value, length, MATCH_FRAGMENTS, latest_owner());
		value += length;
	}
}

/* Clients take it out of SCHEME://USER:PASSWORD@HOST, unescape it, and send it by itself. */
static void add_url_password(const char *value)
{
	const char *scheme_end = strstr(value, "://");
	const char *user = scheme_end ? scheme_end + strlen("://") : "";
	const char *end = memrchr(user, '@', strcspn(user, "/?# \n"));
	const char *colon = end ? memchr(user, ':', (size_t)(end - user)) : NULL;

	if (!colon)
		return;

	scoped_free char *password = must_have(calloc((size_t)(end - colon), 1));
	char *next = password;

	for (const char *at = colon + 1; at < end; next++) {
		const size_t used =
			encodings_unescape(ESCAPING_PERCENT, at, (size_t)(end - at), next);

		at += used ? used : 1;
	}
	string_set_add(forms, password, strlen(password), MATCH_CUT, latest_owner());
	add_encodings(password, MATCH_FRAGMENTS);
}

/* Returns false if it is known already. */
static bool remember(const char *name, const char *value)
{
	scoped_free char *variable = text_format("%s=%s", name, value);

	if (text_list_has(&known, variable))
		return false;
	if (!forms)
		forms = string_set_new();
	text_list_add(&known, move_pointer(&variable));
	return true;
}

static void add_variable(const char *variable)
{
	scoped_free char *name = must_have(strndup(variable, strcspn(variable, "=")));
	const char *value = variable[strlen(name)] ? variable + strlen(name) + 1 : getenv(name);

	if (!value || !variable_is_confidential(name, value) || !remember(name, value))
		return;
	if (variable_is_plain_word(name, value))
		text_list_add(&words, text_format("%s=%s", name, value));
	string_set_add(forms, value, strlen(value), MATCH_CUT, latest_owner());
	add_lines(value);
	add_long_words(value);
	add_url_password(value);
	add_encodings(value, MATCH_FRAGMENTS);
}

/*
 * Guests never hold a secret. If its parts were masked, one could guess it a byte at a time, and
 * whoever reads the log would see which guesses were right.
 */
static void add_secret(const char *rule)
{
	scoped_free char *name = must_have(strndup(rule, strcspn(rule, "@")));
	const char *value = getenv(name);

	if (!value || !remember(name, value))
		return;
	string_set_add(forms, value, strlen(value), MATCH_WHOLE, latest_owner());
	add_encodings(value, MATCH_WHOLE);
}

/* A mask in /usr/lib/postgresql would spoil the path, and tell every reader the value. */
static void spare_paths(const char *bytes, size_t size, struct string_match *hits)
{
	for (size_t start = 0, end = 0; words.count > 0 && start < size; start = end) {
		const uint32_t owner = hits[start].owner;
		const char *variable = owner ? known.items[owner - 1] : NULL;

		while (end < size && hits[end].owner == owner)
			end++;
		if (variable && text_list_has(&words, variable) &&
		    end - start <= strlen(strchr(variable, '=') + 1) &&
		    is_inside_file_path(bytes, size, start, end))
			memset(hits + start, 0, (end - start) * sizeof(*hits));
	}
}

static struct string_match *find(const char *bytes, size_t size, enum cut cut)
{
	struct string_match *hits = must_have(calloc(size + 1, sizeof(*hits)));

	if (forms)
		string_set_find(forms, bytes, size, cut, hits);
	spare_paths(bytes, size, hits);
	return hits;
}

static void overwrite_arguments(void)
{
	for (size_t i = 0; known.count > 0 && i < arguments.count; i++) {
		const size_t length = strlen(arguments.items[i]);
		scoped_free struct string_match *hits =
			find(arguments.items[i], length, CUT_NOWHERE);

		for (size_t at = 0; at < length; at++)
			if (hits[at].owner)
				shown_arguments[i][at] = '*';
	}
}

char **masking_take_arguments(char **argv)
{
	shown_arguments = argv;
	for (char **word = argv; *word; word++)
		text_list_add(&arguments, text_copy(*word));
	return arguments.count > 0 ? arguments.items : argv;
}

void masking_add_variables(char *const *variables)
{
	for (; variables && *variables; variables++)
		add_variable(*variables);
	overwrite_arguments();
}

void masking_add_secrets(char *const *rules)
{
	for (; rules && *rules; rules++)
		add_secret(*rules);
	overwrite_arguments();
}

static void put_mask(const char *variable, const char *bytes, size_t size, struct wire_writer *out)
{
	const size_t name_size = strcspn(variable, "=");
	const char *value = variable + name_size + 1;
	const bool is_exact = strlen(value) == size && memcmp(value, bytes, size) == 0;

	wire_print(out, "${%.*s%s}", (int)name_size, variable, is_exact ? "" : "...");
}

void mask_bytes(const void *bytes, size_t size, size_t shown, enum cut cut, struct wire_writer *out)
{
	const char *text = bytes;
	scoped_free struct string_match *hits = find(text, size, cut);

	for (size_t start = 0, end = 0; start < size && start < shown; start = end) {
		const uint32_t owner = hits[start].owner;

		while (end < size && hits[end].owner == owner && (owner || end < shown))
			end++;
		if (owner)
			put_mask(known.items[owner - 1], text + start, end - start, out);
		else
			wire_put_raw(out, text + start, end - start);
	}
	must_have(out->failed ? NULL : out);
}

static char *mask_string(const char *text, enum cut cut)
{
	scoped_writer out = {0};

	if (known.count == 0)
		return text_copy(text);
	mask_bytes(text, strlen(text), SIZE_MAX, cut, &out);
	wire_put_u8(&out, 0);
	return must_have(out.failed ? NULL : move_pointer(&out.data));
}

char *mask_text(const char *text)
{
	return mask_string(text, CUT_NOWHERE);
}

char *mask_cut_text(const char *text)
{
	return mask_string(text, CUT_AT_END);
}
