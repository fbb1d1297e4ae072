/* Merges three versions of Git's index, entry by entry. */
#pragma once

#include "review/git_sides.h"

struct index_merge {
	git_index *base;
	git_index *guest;
	git_index *host; /* becomes the result */
	/* For a path that both sides have changed. It may call index_take_path(). */
	int (*clash)(struct index_merge *merge, const char *path);
	void *self;
	size_t taken; /* how many of the guest's changes the result has gained */
};

int index_merge(struct index_merge *merge);

/* Gives `index` the entries that `source` has for the path, in all stages, and no others. */
int index_take_path(git_index *index, git_index *source, const char *path);

/* An index of all that the commit has. `id` may be NULL, for an empty one. */
int index_of_commit(struct objects *objects, const char *id, git_index **out);

/*
 * A guest may have unstaged what the host had staged, and the host may since have committed that.
 * A merge would then stage the undoing of that commit, so this makes `base` like `guest` there.
 */
int index_overlook_unstaging(struct objects *objects, const struct heads *heads, git_index *guest,
			     git_index *base);
