/* Paths of the host that the operator named. A guest's paths never come here. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

/* Where a path leads, and the symbolic links that it takes to get there. */
struct resolution {
	char *end;		     /* absolute, with no link, `.` or `..` */
	mode_t mode;		     /* of the end; 0 if it does not exist */
	int error;		     /* then, why not: a negative errno */
	struct text_list links;	     /* where each link is, in the form of `end` */
	struct text_list link_texts; /* what each says */
};

#define scoped_resolution __attribute__((cleanup(resolution_free))) struct resolution

/*
 * Always fills `out`: from the first name that cannot be followed, the rest is taken as written.
 * Returns `out->error`.
 */
int path_resolve(const char *path, struct resolution *out);
/* Returns where the host keeps the name at `path`, for the caller to free. */
typedef char *path_locator(const void *self, const char *path);
/* The same in a tree that is pieced together from several of the host's. */
int path_resolve_through(path_locator *locate, const void *self, const char *path,
			 struct resolution *out);
void resolution_free(struct resolution *resolution);

/* These take absolute paths in the form of a resolution's `end`. */
bool path_within(const char *path, const char *directory); /* or equal to it */
bool path_below(const char *path, const char *directory);
char *path_parent(const char *path);
char *path_join(const char *directory, const char *name);
/* Moves `*path` on by one name, which may be `.` or `..`. Nothing is looked up. */
void path_advance(char **path, const char *name);
/* What follows `directory` and a slash in a path below it. */
const char *path_relative(const char *path, const char *directory);
