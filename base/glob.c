#include "base/glob.h"

#include <string.h>

#include "base/glob_match.h"
#include "base/scoped.h"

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
	else if (glob_is_any_depth(glob.parts.items[glob.parts.count - 1]))
		text_list_add(&glob.parts, text_copy("*"));
	return glob;
}

void glob_free(struct glob *glob)
{
	text_list_free(&glob->parts);
}

bool glob_matches(const struct glob *glob, const char *path, bool is_directory)
{
	const char *slash = strrchr(path, '/');

	/* Most patterns are a name at any depth. */
	if (glob->parts.count == 2 && glob_is_any_depth(glob->parts.items[0]) && slash)
		path = slash + 1;
	return glob_match(glob, path, is_directory, false);
}

bool glob_reaches_into(const struct glob *glob, const char *directory)
{
	char **part = glob->parts.items;

	if (glob->parts.count == 0)
		return false;
	for (; *directory && *part && !glob_is_any_depth(*part);
	     directory = glob_next_name(directory)) {
		if (!glob_part_matches(glob, *part++, directory))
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

bool glob_covers(const struct glob *glob, const char *path, bool is_directory)
{
	return glob_match(glob, path, is_directory, true);
}
