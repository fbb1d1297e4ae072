/* Linked git worktrees, whose repository lies outside the project. */
#pragma once

#include "base/path.h"

/*
 * Returns the common git directory of the linked worktree at `target`, with links resolved; or NULL
 * if it is none, or needs nothing from outside. The project's `.git` file is untrusted, so only a
 * repository of the user's that names this very worktree counts. `way`, which may be NULL, gets the
 * resolution that git will take; the caller frees both.
 */
char *worktree_repository(const char *target, struct resolution *way);
