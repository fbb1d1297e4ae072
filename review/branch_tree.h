/* What the last commit of `apply --branch` holds: the guest's HEAD, with its changes to the files.
 */
#pragma once

#include "review/git_sides.h"

/* Starts zeroed but for the first four. */
struct branch_tree {
	struct review *review; /* its deltas have their fates */
	struct objects *objects;
	const struct heads *heads;
	git_index *staged; /* the guest's index; may be NULL */

	char *parent; /* the commit that it builds on, or NULL */
	git_index *index;
	git_index *committed; /* what that commit holds */
	git_index *base;      /* what the host had committed, before any of the guest's commits */
	const struct delta *overlap;
	size_t obstacles; /* each has been said */
	bool has_changes;
};

#define scoped_branch_tree __attribute__((cleanup(branch_tree_free))) struct branch_tree

int branch_tree_make(struct branch_tree *tree);
void branch_tree_free(struct branch_tree *tree);
