#include "cli/name.h"

#include <fnmatch.h>
#include <string.h>

enum {
	LONGEST_NAME = 64
};

bool name_is_valid(const char *name)
{
	size_t length =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");

	if (length == 0 || length > LONGEST_NAME || name[length])
		return false;
	return name[0] != '-' && name[0] != '.' && name[length - 1] != '.' && !strstr(name, "..") &&
	       fnmatch("*.lock", name, 0) != 0;
}
