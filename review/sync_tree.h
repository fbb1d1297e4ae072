/* What a sync does to the guest's working tree because of where its HEAD is, or is to go. */
#pragma once

#include "review/git_sides.h"

/* These do nothing for a working tree that is not the target, nor lies in it beside its `.git`. */
struct work_tree {
	struct review *review;
	const struct delta *repository;
	const char *git_dir; /* as git_sides_heads() takes it */
	struct objects *objects;
	const struct heads *heads;
};

/*
 * For a guest that leaves its branch: drops the changes that its commits there hold, as `git
 * switch` would. If one has been edited further, it drops none, and sets `edited` to that.
 */
int work_tree_put_commits_away(const struct work_tree *tree, const struct delta **edited);

/* Gives those same changes a conflict instead, for an apply that does not sync first. */
int work_tree_hold_back_commits(const struct work_tree *tree, const char *conflict);

/*
 * For a guest that has abandoned the merge of a sync. Git has then taken what the host had
 * committed or staged out of its files, which is no work of the guest's. So their bases go back to
 * the commit at which the two sides parted, whose id is put in `fork_id`.
 */
int work_tree_take_bases_back(const struct work_tree *tree, const struct git_sides *sides,
			      char **fork_id);
