/* The part of text.h that allocates nothing, so the supervisor can use it. */
#include <string.h>

#include "base/text.h"

bool text_equal(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}
