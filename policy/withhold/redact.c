#include "policy/withhold/redact.h"

#include <ctype.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "policy/withhold/secret_content.h"

#define BLANKS " \t"
#define NOT_IN_URL " \t\r\n\"'<>"

enum {
	NEAR = 200, /* bytes; a file of JSON may be one line */
	SHORTEST_CHANNEL_TOKEN = 20,
};

/* Bytes of the text that are left out. Empty if `end` is NULL. */
struct cut {
	const char *start;
	const char *end;
};

/* A word, and the line that it is in. */
struct place {
	const char *line;
	const char *word;
	size_t length;
	bool in_api_keys;
};

/* A name is split into parts at punctuation and at capitals. These count in any part. */
static const char *const secret_parts[] = {"token",  "password",   "passwd",	  "passphrase",
					   "secret", "pass",	   "pwd",	  "pat",
					   "apikey", "credential", "credentials", "authorization"};
/* These count at the end of a name. */
static const char *const secret_endings[] = {
	"token",     "password",  "secret",	 "dbpass",	    "smtppass",
	"apikey",    "accesskey", "secretkey",	 "privatekey",	    "_auth",
	"authident", ".login",	  "extraheader", "connectionstring"};
/* A name that ends with one of these says where or what a secret is, and does not hold it. */
static const char *const harmless_last_parts[] = {
	"url",	    "uri",	 "file",   "path",     "dir",	  "name",   "type",
	"provider", "providers", "helper", "endpoint", "process", "command"};
static const char *const harmless_keys[] = {"cache", "public", "signing"};

/* Bundler names a login after its host, and so these are all the other settings with a dot. */
static const char *const bundler_settings[] = {"BUNDLE_BUILD__", "BUNDLE_GEM__", "BUNDLE_LOCAL__",
					       "BUNDLE_MIRROR__"};

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || (letter && strchr("_.-", letter));
}

static bool is_one_of(char letter, const char *set)
{
	return letter && strchr(set, letter);
}

static bool is_bundler_login(const struct place *at)
{
	for (size_t i = 0; i < ARRAY_LENGTH(bundler_settings); i++)
		if (text_starts(at->word, bundler_settings[i]))
			return false;
	return text_starts(at->word, "BUNDLE_") && memmem(at->word, at->length, "__", 2);
}

static bool is_listed(const char *const list[], size_t count, const char *text, size_t length)
{
	for (size_t i = 0; i < count; i++)
		if (strlen(list[i]) == length && strncasecmp(text, list[i], length) == 0)
			return true;
	return false;
}

#define IS_LISTED(list, text, length) is_listed(list, ARRAY_LENGTH(list), text, length)

static size_t part_length(const char *part)
{
	size_t length = 1;

	while (isalnum((unsigned char)part[length]) &&
	       !(isupper((unsigned char)part[length]) && islower((unsigned char)part[length - 1])))
		length++;
	return length;
}

static bool has_secret_ending(const struct place *at)
{
	for (size_t i = 0; i < ARRAY_LENGTH(secret_endings); i++) {
		const size_t length = strlen(secret_endings[i]);

		if (at->length >= length &&
		    strncasecmp(at->word + at->length - length, secret_endings[i], length) == 0)
			return true;
	}
	return false;
}

static bool names_secret(const struct place *at)
{
	const char *end = at->word + at->length;
	bool has_secret_part = false;
	/* `key` alone is what XML calls a name, and Git's `signingKey` is short and only an id. */
	bool key_counts = false;

	for (const char *part = at->word; part < end;) {
		if (!isalnum((unsigned char)*part)) {
			part++;
			continue;
		}

		const size_t length = part_length(part);

		if (part + length == end && IS_LISTED(harmless_last_parts, part, length))
			return false;
		has_secret_part |= IS_LISTED(secret_parts, part, length) ||
				   (part + length == end && length == 3 && key_counts &&
				    strncasecmp(part, "key", 3) == 0);
		key_counts = !IS_LISTED(harmless_keys, part, length) || strcspn(end, "\n") > NEAR;
		part += length;
	}
	return has_secret_part || has_secret_ending(at) || is_bundler_login(at);
}

/* `${TOKEN}`, `$TOKEN` and `%TOKEN%` name a variable, which tools expand. */
static bool is_reference(const char *value)
{
	if (text_starts(value, "Bearer "))
		value += strlen("Bearer ");
	if (!*value)
		return false;

	const char *end = value + 1 + strspn(value + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
	const bool is_named = end > value + 1 && !isdigit((unsigned char)value[1]);

	return text_starts(value, "${") || (is_named && *value == '%' && *end == '%') ||
	       (is_named && *value == '$' && (!*end || strchr(NOT_IN_URL "@", *end)));
}

static bool is_harmless(const char *value)
{
	const size_t length = strcspn(value, NOT_IN_URL ",");

	return is_reference(value) || (length == 4 && text_starts(value, "true")) ||
	       (length == 5 && text_starts(value, "false"));
}

static const char *next_line(const char *text)
{
	const char *end = strchrnul(text, '\n');

	return *end ? end + 1 : end;
}

static bool is_continued(const char *line)
{
	const size_t length = strcspn(line, "\r\n");

	return length > 0 && line[length - 1] == '\\';
}

/* Whether the line sets something of its own, or is a section or a comment. */
static bool stands_alone(const char *line)
{
	const char *name = line + strspn(line, BLANKS);
	const char *separator = name + strcspn(name, BLANKS "=\r\n");

	if (is_one_of(*name, "[#;") || (separator > name && separator[-1] == ':'))
		return true;
	separator += strspn(separator, BLANKS);
	return *separator == '=' && separator[1] && !strchr("=\r\n", separator[1]);
}

/* A value goes on in triple quotes, after a backslash, and in lines that are indented deeper. */
static const char *end_of_setting(const char *line, const char *value)
{
	const size_t indent = strspn(line, BLANKS);
	const char *next = next_line(line);

	if (text_starts(value, "\"\"\"") || text_starts(value, "'''")) {
		const char *closing = strstr(value + 3, *value == '"' ? "\"\"\"" : "'''");

		return closing ? next_line(closing) : strchr(value, '\0');
	}
	while (*next &&
	       (is_continued(line) || (strspn(next, BLANKS) > indent && !stands_alone(next)))) {
		line = next;
		next = next_line(next);
	}
	return next;
}

static const char *end_of_quoted(const char *value)
{
	const char *end = value + 1;

	while (*end && *end != *value && *end != '\n')
		end += end[0] == '\\' && end[1] ? 2 : 1;
	return end;
}

/*
 * Whether the word is the name of its line's setting, perhaps behind a prefix such as `//host/:`.
 */
static bool heads_line(const struct place *at)
{
	const char *name = at->line + strspn(at->line, BLANKS "#;");

	if (text_starts(name, "export "))
		name += strlen("export ");
	return name > at->word || name + strcspn(name, BLANKS "=<[{?&") > at->word;
}

/* The value of a setting that shares its line. It may be in quotes, and those may be escaped. */
static struct cut cut_value(const char *value)
{
	if (is_one_of(*value, "\"'"))
		return is_harmless(value + 1) ? (struct cut){0}
					      : (struct cut){value + 1, end_of_quoted(value)};

	const bool is_escaped = text_starts(value, "\\\"");
	const char *start = is_escaped ? value + 2 : value;
	const char *end = start + strcspn(start, is_escaped ? "\r\n\\" : "\r\n\"'&;,}<\\");
	const char *comment_end = memmem(start, (size_t)(end - start), "-->", 3);

	if (is_harmless(start) || is_one_of(*value, "{["))
		return (struct cut){0};
	return (struct cut){start, comment_end ? comment_end : end};
}

/* `content` follows an XML element's opening tag. One that holds others has no value of its own. */
static struct cut cut_element(const char *content)
{
	content += strspn(content, BLANKS "\r\n");
	if (text_starts(content, "<![")) {
		const char *closing = strstr(content, "]]>");

		return (struct cut){content,
				    closing ? closing + strlen("]]>") : strchr(content, '\0')};
	}
	return is_harmless(content) ? (struct cut){0}
				    : (struct cut){content, strchrnul(content, '<')};
}

static struct cut cut_line(const struct place *at, const char *value)
{
	const char *bare = value + strspn(value, "\"'");

	if (is_harmless(bare) || (*value == '{' && is_one_of(value[1], BLANKS "\"\r\n")))
		return (struct cut){0};

	const char *end = end_of_setting(at->line, value);
	const bool is_empty = (!*bare || is_one_of(*bare, "\r\n")) && end == next_line(at->line);

	return is_empty ? (struct cut){0} : (struct cut){at->line, end};
}

static char before(const struct place *at)
{
	return at->word > at->line ? at->word[-1] : '\n';
}

/*
 * A setting that has its line to itself goes whole. Any other is emptied, so that the syntax holds.
 */
static struct cut cut_setting(const struct place *at)
{
	const char *after = at->word + at->length;
	const size_t quote = text_starts(after, "\\\"") ? 2 : is_one_of(*after, "\"'");
	const char *separator = after + quote + strspn(after + quote, BLANKS);
	const char *value = *separator ? separator + 1 + strspn(separator + 1, BLANKS) : separator;
	/* Otherwise the name lies in a string, or is one of JSON's. */
	const bool is_first = heads_line(at) &&
			      (quote ? *separator != ':' || before(at) == ':' : before(at) != '"');

	if (before(at) == '@') /* one of npm's scopes */
		return (struct cut){0};
	if (*after == '>' && before(at) == '<')
		return cut_element(after + 1);
	if (text_starts(after, "</name>")) { /* a header in Maven's settings */
		const char *next = after + strlen("</name>") +
				   strspn(after + strlen("</name>"), BLANKS "\r\n");

		return text_starts(next, "<value>") ? cut_element(next + strlen("<value>"))
						    : (struct cut){0};
	}
	if (text_starts(at->word, "--") && *separator != '=') /* an option, and the next word */
		return cut_value(*separator == ',' ? value + strspn(value, BLANKS "\r\n")
						   : separator);
	if (is_first && separator > after && *separator == '"') /* Yarn 1 has only a blank */
		return cut_line(at, separator);
	/* A refspec has a colon too, but with no blank after it. */
	if (*separator != '=' &&
	    !(*separator == ':' && (is_first || quote || value > separator + 1)))
		return (struct cut){0};
	if (is_first)
		return cut_line(at, value);
	return quote && *separator == ':' && !is_one_of(*value, "\"'\\") ? (struct cut){0}
									 : cut_value(value);
}

/* `authority` is what follows `://`. Over ssh, a name alone is needed and no secret. */
static struct cut cut_login(const char *authority, bool name_is_secret)
{
	size_t length = strcspn(authority, NOT_IN_URL "/");
	const char *colon = memchr(authority, ':', length);

	/* What is no port is the start of a password with a slash in it. */
	if (colon && !memchr(authority, '@', length) && *authority != '[' &&
	    colon + 1 + strspn(colon + 1, "0123456789") < authority + length)
		length = strcspn(authority, NOT_IN_URL);

	const char *sign = memrchr(authority, '@', length);
	const bool has_password = colon && sign && colon < sign;

	if (!sign || !(has_password || name_is_secret) ||
	    is_reference(has_password ? colon + 1 : authority))
		return (struct cut){0};
	return (struct cut){authority, sign + 1};
}

/* conda has its token in a URL's path, as in `/t/TOKEN/channel`. */
static struct cut cut_channel_token(const char *slash)
{
	const size_t mark = strlen("/t/");
	const size_t length = text_starts(slash, "/t/") ? strcspn(slash + mark, NOT_IN_URL "/") : 0;

	return length >= SHORTEST_CHANNEL_TOKEN ? (struct cut){slash, slash + mark + length}
						: (struct cut){0};
}

static bool follows_closely(const struct place *at, const char *word)
{
	const char *start = at->word - at->line > NEAR ? at->word - NEAR : at->line;
	scoped_free char *before = must_have(strndup(start, (size_t)(at->word - start)));

	return strcasestr(before, word) != NULL;
}

static bool word_is(const struct place *at, const char *word)
{
	return is_listed(&word, 1, at->word, at->length);
}

/*
 * NuGet writes <add key="Password" value="..."/>, in either order, and lists its <apikeys> so too.
 */
static bool is_nuget_secret(const struct place *at)
{
	const char *start = at->word;

	while (start > at->line && *start != '<')
		start--;

	scoped_free char *tag = must_have(strndup(start, strcspn(start, ">\n")));

	return *start == '<' &&
	       (at->in_api_keys || strcasestr(tag, "password\"") || strcasestr(tag, "token\""));
}

/* curl's settings have `user = name:password`, or `-u name:password`. */
static bool is_curl_login(const struct place *at)
{
	static const char *const names[] = {"user", "--user", "-u", "proxy-user", "--proxy-user"};
	const char *value = at->word + at->length + strspn(at->word + at->length, BLANKS "=:\"");

	return IS_LISTED(names, at->word, at->length) && heads_line(at) &&
	       is_one_of(at->word[at->length], BLANKS "=") &&
	       value[strcspn(value, BLANKS "\r\n:")] == ':';
}

static struct cut find_cut(const struct place *at)
{
	const char *after = at->word + at->length;
	const size_t token = content_token_length(at->word);

	if (text_starts(after, "://"))
		return cut_login(after + strlen("://"), !memmem(at->word, at->length, "ssh", 3));
	if (token > 0)
		return (struct cut){at->word, at->word + token};
	if (word_is(at, "value") && *after == '=' && is_nuget_secret(at))
		return cut_value(after + 1);
	if (word_is(at, "bearer") && *after == ' ' && is_one_of(before(at), BLANKS "\"'"))
		return cut_value(after + 1);
	if (is_curl_login(at))
		return (struct cut){at->line, next_line(at->word)};
	if (at->word > at->line && cut_channel_token(at->word - 1).end &&
	    follows_closely(at, "://"))
		return cut_channel_token(at->word - 1);
	if (*after == ':' && at->word > at->line && is_one_of(at->word[-1], BLANKS "=\"'") &&
	    follows_closely(at, "proxy"))
		return cut_login(at->word, false);
	return names_secret(at) ? cut_setting(at) : (struct cut){0};
}

bool redact(const char *text, struct wire_writer *out)
{
	struct place at = {.line = text, .word = text};
	const char *kept = text; /* all before this has been written or left out */
	size_t line_offset = out->size;
	bool found = false;

	while (*at.word) {
		for (at.length = 0; is_in_word(at.word[at.length]);)
			at.length++;

		if (word_is(&at, "apikeys") && is_one_of(before(&at), "</"))
			at.in_api_keys = before(&at) == '<';

		const struct cut cut = at.length > 0 ? find_cut(&at) : (struct cut){0};

		if (cut.end > cut.start) {
			/* A line that goes whole may have been written in part. */
			if (cut.start < kept)
				out->size = line_offset;
			else
				wire_put_raw(out, kept, (size_t)(cut.start - kept));
			at.word = kept = cut.end;
			found = true;
		} else {
			at.word += at.length > 0 ? at.length : 1;
		}
		if (at.word[-1] == '\n') {
			wire_put_raw(out, kept, (size_t)(at.word - kept));
			at.line = kept = at.word;
			line_offset = out->size;
		}
	}
	wire_put_raw(out, kept, strlen(kept));
	return found;
}

static void put_until(struct cut cut, const char **kept, struct wire_writer *out)
{
	if (!cut.end || cut.start < *kept)
		return;
	wire_put_raw(out, *kept, (size_t)(cut.start - *kept));
	*kept = cut.end;
}

bool redact_logins(const char *text, struct wire_writer *out)
{
	const char *kept = text;

	for (const char *at = text; (at = strstr(at, "://"));) {
		const bool is_ssh = at - text >= 3 && text_starts(at - 3, "ssh");

		put_until(cut_login(at += strlen("://"), !is_ssh), &kept, out);
		for (; *at && !strchr(NOT_IN_URL, *at); at++)
			put_until(cut_channel_token(at), &kept, out);
	}
	wire_put_raw(out, kept, strlen(kept));
	return kept > text;
}
