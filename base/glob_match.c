#include "base/glob_match.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

bool glob_is_any_depth(const char *part)
{
	return part && text_equal(part, "**");
}

bool glob_part_matches(const struct glob *glob, const char *part, const char *path)
{
	char name[NAME_MAX + 1];
	size_t length = strcspn(path, "/");

	if (!part || length > NAME_MAX)
		return false;
	*(char *)mempcpy(name, path, length) = '\0';
	return fnmatch(part, name, glob->folds_case ? FNM_CASEFOLD : 0) == 0;
}

const char *glob_next_name(const char *path)
{
	path = strchrnul(path, '/');
	return *path ? path + 1 : path;
}

/* Only the latest `**` is ever tried again, so no path makes this take long. */
bool glob_match(const struct glob *glob, const char *path, bool is_directory, bool or_above)
{
	char **part = glob->parts.items;
	char **retry_part = NULL;
	const char *retry_path = NULL;

	if (glob->parts.count == 0)
		return false;
	while (*path) {
		if (glob_is_any_depth(*part)) {
			retry_part = ++part;
			retry_path = path;
		} else if (!*part && or_above) {
			return true;
		} else if (glob_part_matches(glob, *part, path)) {
			part++;
			path = glob_next_name(path);
		} else if (retry_part) {
			part = retry_part;
			path = retry_path = glob_next_name(retry_path);
		} else {
			return false;
		}
	}
	return !*part && (is_directory || !glob->directories_only);
}
