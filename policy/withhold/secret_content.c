#include "policy/withhold/secret_content.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define BASE64 ALPHANUMERIC "+/=_-"

enum {
	SHORTEST_VALUE = 12,
	SHORTEST_TOKEN = 20,
	LONGEST_BARE_KEY = 512,
	LONGEST_TOKEN = 512,
	DER_SEQUENCE = 0x30,
	DER_INTEGER = 0x02,
};

/* The object identifiers under which stores keep a private key, even when it is encrypted. */
static const char *const key_identifiers[] = {
	"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x01", /* RFC 7292: keyBag */
	"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02", /* pkcs8ShroudedKeyBag */
	"\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01",	/* JKS */
	"\x2b\x06\x01\x04\x01\x2a\x02\x13\x01",		/* JCEKS */
};

static const char *const key_marks[] = {"PuTTY-User-Key-File-", "AGE-SECRET-KEY-1",
					"-----BEGIN OpenVPN Static key"};

/* Each is followed by its value. */
static const char *const credential_fields[] = {
	"aws_secret_access_key", "aws_session_token", "\"SecretAccessKey\"", "client-key-data",
	"oauth_token",		 "\"refresh_token\"", "\"refreshToken\"",    "\"access_token\"",
	"\"accessToken\"",	 "\"client_secret\"", "\"clientSecret\"",    "\"auth\"",
	"\"identitytoken\"",	 "PrivateKey ",
};

/* Each starts a table of logins. */
static const char *const credential_tables[] = {"\"http-basic\"", "[http-basic", "\"github-oauth\"",
						"\"gitlab-token\"", ",Secret access key"};

static const char *const token_prefixes[] = {
	"ghp_",	 "gho_",    "ghu_",	"ghs_",	 "ghr_",  "glpat-", "npm_",	"github_pat_",
	"pypi-", "sk-ant-", "sk-proj-", "xoxb-", "xoxp-", "hf_",    "sk_live_", "rk_live_"};

/* As strspn(3), but a file that is one long word does not take quadratic time. */
static size_t span(const char *text, const char *set)
{
	size_t length = 0;

	while (length < LONGEST_TOKEN && text[length] && strchr(set, text[length]))
		length++;
	return length;
}

/* Programs that handle keys have the armour's lines too, but no key after them. */
static bool has_armoured_key(const char *content, size_t size)
{
	static const char mark[] = "PRIVATE KEY";
	const char *end = content + size;

	for (const char *at = content; (at = memmem(at, (size_t)(end - at), mark, strlen(mark)));) {
		at += strlen(mark);
		if (!text_starts(at, "----") && !text_starts(at, " BLOCK-") &&
		    !text_starts(at, " ----"))
			continue;
		/*
		 * A line of its own is armour whatever follows; in a string, the key must follow.
		 */
		if (strchr("\r\n", at[strspn(at, " BLOCK-")]))
			return true;
		for (const char *body = at; body < end && body < at + 200; body++)
			if (strspn(body, ALPHANUMERIC "+/") >= 40)
				return true;
	}
	return false;
}

/* PKCS #1, PKCS #8 and SEC 1 keys are a sequence that starts with a version of 0 or 1. */
static bool is_der_key(const uint8_t *bytes, size_t size)
{
	if (size < 32 || bytes[0] != DER_SEQUENCE || bytes[1] == 0x80 || bytes[1] > 0x82)
		return false;

	const uint8_t *first = bytes + 2 + (bytes[1] > 0x80 ? bytes[1] & 3 : 0);

	/* An encrypted one starts with the identifier of a scheme from PKCS #5. */
	return (first[0] == DER_INTEGER && first[1] == 1 && first[2] <= 1) ||
	       (first[0] == DER_SEQUENCE &&
		memcmp(first + 4, "\x2a\x86\x48\x86\xf7\x0d\x01\x05", 8) == 0);
}

bool content_has_private_key(const char *content, size_t size)
{
	for (size_t i = 0; i < ARRAY_LENGTH(key_identifiers); i++)
		if (memmem(content, size, key_identifiers[i], strlen(key_identifiers[i])))
			return true;
	for (size_t i = 0; i < ARRAY_LENGTH(key_marks); i++)
		if (memmem(content, size, key_marks[i], strlen(key_marks[i])))
			return true;
	return is_der_key((const uint8_t *)content, size) || has_armoured_key(content, size);
}

static bool has_any(const char *text, size_t length, int (*test)(int letter))
{
	while (length > 0 && !test((unsigned char)text[length - 1]))
		length--;
	return length > 0;
}

size_t content_token_length(const char *text)
{
	for (size_t i = 0; i < ARRAY_LENGTH(token_prefixes); i++) {
		if (*text != *token_prefixes[i] || !text_starts(text, token_prefixes[i]))
			continue;

		const char *rest = text + strlen(token_prefixes[i]);
		const size_t length = span(rest, ALPHANUMERIC "_-");

		/* Random values nearly always have both, and names seldom. */
		if (length >= SHORTEST_TOKEN && has_any(rest, length, isupper) &&
		    has_any(rest, length, isdigit))
			return (size_t)(rest - text) + length;
	}
	return 0;
}

static bool has_field(const char *content, const char *field)
{
	for (const char *at = content; (at = strcasestr(at, field));) {
		at += strlen(field);

		const size_t gap = strspn(at, " \t\"':=");
		const size_t length = span(at + gap, BASE64 ".~");

		/* Code that fetches the value goes on with a bracket. */
		if ((memchr(at, ':', gap) || memchr(at, '=', gap)) && length >= SHORTEST_VALUE &&
		    at[gap + length] != '(' && at[gap + length] != '[')
			return true;
	}
	return false;
}

/* As git-credential-store(1) writes them. */
static bool starts_with_login(const char *content)
{
	if (!text_starts(content, "https://") && !text_starts(content, "http://"))
		return false;

	const char *authority = strstr(content, "//") + 2;
	const size_t at = strcspn(authority, "@/\n");

	return authority[at] == '@' && strcspn(authority, ":") < at;
}

bool content_has_known_credential(const char *content)
{
	for (size_t i = 0; i < ARRAY_LENGTH(credential_fields); i++)
		if (has_field(content, credential_fields[i]))
			return true;
	for (size_t i = 0; i < ARRAY_LENGTH(credential_tables); i++)
		if (strstr(content, credential_tables[i]))
			return true;
	for (size_t i = 0; i < ARRAY_LENGTH(token_prefixes); i++)
		for (const char *at = content; (at = strstr(at, token_prefixes[i])); at++)
			if ((at == content || !isalnum((unsigned char)at[-1])) &&
			    content_token_length(at) > 0)
				return true;
	return starts_with_login(content);
}

bool content_is_bare_key(const char *content, size_t size)
{
	const size_t length = strspn(content, BASE64);

	return length >= SHORTEST_TOKEN && length <= LONGEST_BARE_KEY &&
	       length + strspn(content + length, "\r\n") == size;
}
