#include "policy/withhold/shell_line.h"

#include <string.h>

#include "base/text.h"

enum {
	DEEPEST = 16
};

/* What is open, as the characters that will close it. The first is the line's own newline. */
struct nesting {
	char closers[DEEPEST];
	size_t depth;
};

/* Returns the closing quote, or NULL. */
static const char *close_single_quote(const char *at, bool has_escapes)
{
	for (at++; *at && *at != '\''; at++)
		at += has_escapes && *at == '\\' && at[1];
	return *at ? at : NULL;
}

static const char *enter(struct nesting *nesting, char closer, const char *at)
{
	if (++nesting->depth == DEEPEST)
		return NULL;
	nesting->closers[nesting->depth] = closer;
	return at;
}

/* These two take what starts at `at`, and return its last character, or NULL. */
static const char *take_unquoted(struct nesting *nesting, const char *at)
{
	const bool in_brackets = nesting->closers[nesting->depth] == ')';

	if (*at == '\'')
		return close_single_quote(at, false);
	if (text_starts(at, "$'"))
		return close_single_quote(at + 1, true);
	if (*at == '"')
		return enter(nesting, '"', at);
	if (*at == '(' && (in_brackets || at[-1] == '='))
		return enter(nesting, ')', at);
	if (*at == '#' && (at[-1] == ' ' || at[-1] == '\t') && (in_brackets || nesting->depth == 0))
		return strchrnul(at, '\n') - 1;
	return text_starts(at, "<<") ? NULL : at;
}

static const char *take(struct nesting *nesting, const char *at)
{
	const char closer = nesting->closers[nesting->depth];

	if (*at == '\\')
		return at[1] ? at + 1 : at;
	if (*at == closer) {
		nesting->depth--;
		return at;
	}
	if (closer == '`')
		return at;
	if (*at == '`')
		return enter(nesting, '`', at);
	if (text_starts(at, "$(") || text_starts(at, "${"))
		return enter(nesting, at[1] == '(' ? ')' : '}', at + 1);
	if (text_starts(at, "$$"))
		return at + 1;
	return closer == '"' ? at : take_unquoted(nesting, at);
}

const char *shell_line_end(const char *value)
{
	struct nesting nesting = {.closers = {'\n'}};
	const char *at = value;

	for (; *at && (*at != '\n' || nesting.depth > 0); at++) {
		at = take(&nesting, at);
		if (!at)
			return NULL;
	}
	return nesting.depth == 0 ? at : NULL;
}
