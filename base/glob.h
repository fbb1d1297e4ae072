/* Patterns as in gitignore(5), for --deny-read, --exclude, --allow-risky and `export`. */
#pragma once

#include "base/text.h"

struct glob {
	struct text_list parts; /* for fnmatch(3), or `**` */
	bool directories_only;
	bool folds_case;
};

#define scoped_glob __attribute__((cleanup(glob_free))) struct glob

/* Without a slash before its end, the pattern matches a name at any depth. */
struct glob glob_parse(const char *pattern);
void glob_free(struct glob *glob);

/* A pattern that matches only `path`, also for glob(3). The caller frees it. */
char *glob_quote(const char *path);

/* Paths are relative, with no `.` or `..`. */
bool glob_matches(const struct glob *glob, const char *path, bool is_directory);
/* Whether it matches the path or a directory above it. */
bool glob_covers(const struct glob *glob, const char *path, bool is_directory);
/* Whether it might match something inside this directory. */
bool glob_reaches_into(const struct glob *glob, const char *directory);

struct globs {
	struct glob *items;
	size_t count;
};

#define scoped_globs __attribute__((cleanup(globs_free))) struct globs

void globs_add(struct globs *globs, const char *pattern);
/* An operator's patterns: each also stands for the path that is spelled just so. */
struct globs globs_of_options(const struct text_list *patterns);
bool globs_cover(const struct globs *globs, const char *path, bool is_directory);
void globs_free(struct globs *globs);
