/*
 * Working trees whose repository is not simply their `.git`: linked worktrees, submodules, and
 * those with a separate git directory or a borrowed object store.
 *
 * Whatever lies in the project is untrusted, and its `.git` can point anywhere. So finding a
 * repository grants nothing. It counts only if it names the project in turn, from a place where
 * whoever wrote the project could not write, or if the operator has named it.
 */
#pragma once

#include "base/path.h"

/* Starts zeroed. Links are resolved in both paths. */
struct worktree_link {
	char *repository;      /* the common git directory */
	struct resolution way; /* as Git will go; it ends at the working tree's own git directory */
	bool names_target;
};

#define scoped_worktree_link __attribute__((cleanup(worktree_link_free))) struct worktree_link

/*
 * Returns whether the `.git` of `target` is a file or a link that leads to a repository of the
 * user's. That may lie inside the target. The caller frees `out` in either case.
 */
bool worktree_find(const char *target, struct worktree_link *out);
void worktree_link_free(struct worktree_link *link);

/* Whether it lies outside the target, and either names the target or is one of `named`. */
bool worktree_link_counts(const struct worktree_link *link, const char *target,
			  const struct text_list *named);

enum {
	MOST_ALTERNATES = 256
};

/*
 * Adds the directories from which `repository` borrows objects, directly or not, as it names them.
 * Returns false if there are more than MOST_ALTERNATES.
 */
bool worktree_list_alternates(const char *repository, struct text_list *out);

/* A project must not get just any directory recommended to the operator by calling it one. */
bool worktree_is_object_directory(const char *path);
