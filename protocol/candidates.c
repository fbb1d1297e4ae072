#include "protocol/candidates.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum {
	SMALLEST_KEY = 16,
	LARGEST_KEY = 16 << 10,
};

/* Six bits that are the same for both cases of a letter, and differ from a digit's. */
static unsigned code_of(char letter)
{
	return ((unsigned)letter & 31) | ((unsigned)letter & 64) >> 1;
}

unsigned candidates_pair_at(const char *text)
{
	return code_of(text[0]) << 6 | code_of(text[1]);
}

static bool may_stand_for(char of_pattern, char of_name)
{
	return of_pattern == '*' || of_pattern == '?' || of_pattern == '[' || of_pattern == ']' ||
	       (of_pattern | 32) == (of_name | 32);
}

bool candidates_match_name(const struct candidates *candidates, const char *name)
{
	const size_t length = strlen(name);

	if (length < 2 || !(candidates->starts[candidates_pair_at(name)] ||
			    candidates->ends[candidates_pair_at(name + length - 2)]))
		return false;
	for (char *const *pattern = candidates->patterns; *pattern; pattern++) {
		if (may_stand_for(**pattern, *name) &&
		    may_stand_for(strchr(*pattern, '\0')[-1], name[length - 1]) &&
		    fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
			return true;
	}
	return false;
}

bool candidates_match_mode(const struct candidates *candidates, const char *name, mode_t mode,
			   uint64_t size)
{
	return (mode & (S_IRUSR | S_IRWXG | S_IRWXO)) == S_IRUSR && size >= SMALLEST_KEY &&
	       size <= LARGEST_KEY && (candidates->shares_files || !strchr(name + 1, '.'));
}
