/*
 * `diff --since`: the list of review.h, with a checkpoint in the host's place. In each delta,
 * `host` and `base` are the checkpoint's version. Such a list is only for showing.
 */
#pragma once

#include "review/review.h"

/* Starts zeroed, but for the label, which is borrowed. */
struct since {
	const char *label;
	char *path;
	struct merged_tree merged;
};

/* In place of review_compare(). The list borrows from `since`. */
int since_compare(struct review *review, struct since *since);
void since_close(struct since *since);
