#include "policy/net/http_path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
	/* Added to a separator that was escaped, and so separates nothing. */
	ESCAPED = 0x100
};

struct piece {
	const char *next;
	const char *end;
};

struct reading {
	char separator;
	const char *kept_escaped;
};

static bool starts_with_hex_pair(const char *text)
{
	return isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1]);
}

/* The byte that the escape at `text` stands for, or -1 if there is none. */
static int escape_at(const char *text)
{
	if (text[0] != '%' || !starts_with_hex_pair(text + 1))
		return -1;
	return (int)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
}

const char *http_path_check(const char *target)
{
	if (target[0] != '/')
		return "a target that does not start with /";
	if (strlen(target) > HTTP_LONGEST_TARGET)
		return "a target of more than 16 KiB";
	for (const unsigned char *byte = (const void *)target; *byte; byte++)
		if (*byte <= ' ' || *byte > '~' || *byte == '#')
			return "a byte in its target that must be escaped";
	return NULL;
}

/* 0xc0 and 0xc1 only ever start an overlong spelling of ASCII. */
static bool is_forbidden(int byte)
{
	return byte < ' ' || byte == 0x7f || byte == '\\' || byte == 0xc0 || byte == 0xc1;
}

static const char *settle_escapes(char *path)
{
	char *out = path;

	for (const char *in = path; *in; in++) {
		const int byte = *in == '%' ? escape_at(in) : *in;

		if (is_forbidden(byte))
			return "a backslash, a control character or a bad escape in its path";
		if (*in == '%' && byte < 0x80 && (isalnum(byte) || strchr("-._~", byte))) {
			*out++ = (char)byte;
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	for (const char *in = path; (in = strstr(in, "%25")); in++)
		if (starts_with_hex_pair(in + 3))
			return "a path that is escaped twice";
	return NULL;
}

static void resolve_segments(char *path)
{
	char *out = path;

	for (const char *in = path; *in;) {
		const size_t size = 1 + strcspn(in + 1, "/");
		const bool is_dots = size <= 3 && strspn(in + 1, ".") == size - 1;

		if (!is_dots)
			out = (char *)memmove(out, in, size) + size;
		else if (size == 3 && out > path)
			out = memrchr(path, '/', (size_t)(out - path));
		in += size;
		if (is_dots && !*in)
			*out++ = '/';
	}
	*out = '\0';
}

static int take_symbol(const char **text, const char *kept_escaped)
{
	const int byte = escape_at(*text);

	if (byte < 0)
		return (unsigned char)*(*text)++;
	*text += 3;
	return byte && strchr(kept_escaped, byte) ? byte + ESCAPED : byte;
}

/* Some servers unescape first, or cut a segment at one of these bytes, and then climb. */
static bool hides_dot_segment(const char *path)
{
	while (*path) {
		if (take_symbol(&path, "") != '/')
			continue;

		const size_t dots = strspn(path, ".");
		const char *rest = path + dots;

		if ((dots == 1 || dots == 2) && strchr("/; ?#", take_symbol(&rest, "")))
			return true;
	}
	return false;
}

const char *http_path_resolve(char *target)
{
	const char *fault = http_path_check(target);
	char *query = strchr(target, '?');

	if (fault)
		return fault;
	if (query)
		*query++ = '\0';
	fault = settle_escapes(target);
	if (fault)
		return fault;
	resolve_segments(target);
	if (hides_dot_segment(target))
		return "a disguised dot segment in its path";
	if (query) {
		char *end = strchr(target, '\0');

		*end = '?';
		memmove(end + 1, query, strlen(query) + 1);
	}
	return NULL;
}

/* `reached[i]` says whether the glob so far matches the first i symbols. */
static void pass_star(bool reached[], const short symbols[], size_t count, int stop)
{
	for (size_t i = 0; i < count; i++)
		reached[i + 1] |= reached[i] && symbols[i] != stop;
}

static void pass_symbol(bool reached[], const short symbols[], size_t count, int symbol)
{
	for (size_t i = count; i > 0; i--)
		reached[i] = reached[i - 1] && symbols[i - 1] == symbol;
	reached[0] = false;
}

/* With no backtracking, no target can make this slow. */
static bool piece_matches(struct piece glob, struct piece text, struct reading reading)
{
	short symbols[HTTP_LONGEST_TARGET];
	bool reached[HTTP_LONGEST_TARGET + 1] = {true};
	size_t count = 0;

	while (text.next < text.end && count < HTTP_LONGEST_TARGET)
		symbols[count++] = (short)take_symbol(&text.next, reading.kept_escaped);
	while (glob.next < glob.end) {
		const size_t stars = strspn(glob.next, "*");

		glob.next += stars;
		if (stars == 0)
			pass_symbol(reached, symbols, count,
				    take_symbol(&glob.next, reading.kept_escaped));
		else
			pass_star(reached, symbols, count,
				  stars > 1 || glob.next == glob.end ? -1 : reading.separator);
	}
	return text.next == text.end && reached[count];
}

static struct piece path_of(const char *target)
{
	return (struct piece){target, strchrnul(target, '?')};
}

static struct piece query_of(const char *target)
{
	const char *mark = strchrnul(target, '?');

	return (struct piece){*mark ? mark + 1 : mark, mark + strlen(mark)};
}

bool http_path_matches(const char *glob, const char *target)
{
	return piece_matches(path_of(glob), path_of(target), (struct reading){'/', "/"}) &&
	       piece_matches(path_of(glob), path_of(target), (struct reading){'/', ""}) &&
	       (!strchr(glob, '?') ||
		piece_matches(query_of(glob), query_of(target), (struct reading){'&', "&="}));
}
