#include "base/glob.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/scoped.h"

static bool is_any_depth(const char *part)
{
	return part && text_equal(part, "**");
}

struct glob glob_parse(const char *pattern)
{
	scoped_free char *text = text_copy(pattern);
	const char *slash = strchr(pattern, '/');
	struct glob glob = {.directories_only = slash && pattern[strlen(pattern) - 1] == '/'};
	char *rest = NULL;

	if (!slash || !slash[1])
		text_list_add(&glob.parts, text_copy("**"));

	size_t implied = glob.parts.count;

	for (char *part = strtok_r(text, "/", &rest); part; part = strtok_r(NULL, "/", &rest))
		text_list_add(&glob.parts, text_copy(part));
	if (glob.parts.count == implied)
		text_list_free(&glob.parts);
	/* At the end it stands for what is inside, and so for at least one name. */
	else if (is_any_depth(glob.parts.items[glob.parts.count - 1]))
		text_list_add(&glob.parts, text_copy("*"));
	return glob;
}

void glob_free(struct glob *glob)
{
	text_list_free(&glob->parts);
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

	if (!part)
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

	if (!part)
		return false;
	for (; *directory && *part && !is_any_depth(*part); directory = next_name(directory)) {
		if (!part_matches(glob, *part++, directory))
			return false;
	}
	return true;
}

void globs_add(struct globs *globs, const char *pattern)
{
	globs->items = must_have(reallocarray(globs->items, globs->count + 1, sizeof(struct glob)));
	globs->items[globs->count++] = glob_parse(pattern);
}

char *glob_quote(const char *path)
{
	char *pattern = must_have(calloc(strlen(path) + 1, 2));

	for (char *next = pattern; *path; path++) {
		if (strchr("*?[{\\", *path))
			*next++ = '\\';
		*next++ = *path;
	}
	return pattern;
}

struct globs globs_of_options(const struct text_list *patterns)
{
	struct globs globs = {0};

	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i] + text_starts(patterns->items[i], "./");
		scoped_free char *literal = glob_quote(pattern);

		globs_add(&globs, pattern);
		if (!text_equal(literal, pattern))
			globs_add(&globs, literal);
	}
	return globs;
}

bool globs_cover(const struct globs *globs, const char *path, bool is_directory)
{
	for (size_t i = 0; i < globs->count; i++) {
		if (glob_covers(&globs->items[i], path, is_directory))
			return true;
	}
	return false;
}

void globs_free(struct globs *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		glob_free(&globs->items[i]);
	free(globs->items);
	*globs = (struct globs){0};
}
