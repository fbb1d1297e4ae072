#include "base/gitignore.h"

#include <string.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *gitignore_start(char *text)
{
	return text + (text_starts(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

/* A space at the end counts only if it is escaped, and a backslash can itself be escaped. */
static void trim(char *line)
{
	char *end = line;

	for (char *next = line; *next && !text_equal(next, "\r"); next++) {
		const bool counts = *next != ' ';

		if (*next == '\\' && next[1])
			next++;
		if (counts)
			end = next + 1;
	}
	*end = '\0';
}

bool gitignore_next(char **rest, struct gitignore_line *out)
{
	for (char *line; (line = strsep(rest, "\n"));) {
		trim(line);
		if (*line && *line != '#') {
			*out = (struct gitignore_line){line + (*line == '!'), *line == '!'};
			return true;
		}
	}
	return false;
}
