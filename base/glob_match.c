/* Matches a parsed pattern. This allocates nothing, so the supervisor can use it. */
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/glob.h"

static bool is_any_depth(const char *part)
{
	return part && text_equal(part, "**");
}

static bool part_matches(const struct glob *glob, const char *part, const char *path)
{
	char name[NAME_MAX + 1];
	size_t length = strcspn(path, "/");

	if (!part || length > NAME_MAX)
		return false;
	*(char *)mempcpy(name, path, length) = '\0';
	return fnmatch(part, name, glob->folds_case ? FNM_CASEFOLD : 0) == 0;
}

static const char *next_name(const char *path)
{
	path = strchrnul(path, '/');
	return *path ? path + 1 : path;
}

/* Only the latest `**` is ever tried again, so no path makes this take long. */
static bool match(const struct glob *glob, const char *path, bool is_directory, bool or_above)
{
	char **part = glob->parts.items;
	char **retry_part = NULL;
	const char *retry_path = NULL;

	if (glob->parts.count == 0)
		return false;
	while (*path) {
		if (is_any_depth(*part)) {
			retry_part = ++part;
			retry_path = path;
		} else if (!*part && or_above) {
			return true;
		} else if (part_matches(glob, *part, path)) {
			part++;
			path = next_name(path);
		} else if (retry_part) {
			part = retry_part;
			path = retry_path = next_name(retry_path);
		} else {
			return false;
		}
	}
	return !*part && (is_directory || !glob->directories_only);
}

bool glob_matches(const struct glob *glob, const char *path, bool is_directory)
{
	const char *slash = strrchr(path, '/');

	/* Most patterns are a name at any depth. */
	if (glob->parts.count == 2 && is_any_depth(glob->parts.items[0]) && slash)
		path = slash + 1;
	return match(glob, path, is_directory, false);
}

bool glob_covers(const struct glob *glob, const char *path, bool is_directory)
{
	return match(glob, path, is_directory, true);
}

bool glob_reaches_into(const struct glob *glob, const char *directory)
{
	char **part = glob->parts.items;

	if (glob->parts.count == 0)
		return false;
	for (; *directory && *part && !is_any_depth(*part); directory = next_name(directory)) {
		if (!part_matches(glob, *part++, directory))
			return false;
	}
	return true;
}
