/*
 * The files that a configuration of Git's includes. Loading libgit2 would slow the first `git` of
 * every run, and it finds only those whose condition holds. This errs towards finding too many.
 */
#pragma once

#include "base/text.h"

/* The file that this line of the configuration at `path` includes, with links resolved; or NULL. */
char *git_include_in(const char *line, const char *path);

/* Adds all that the file at `path` includes, directly or not. */
void git_includes_find(const char *path, struct text_list *found);
