/* Which of the differences the operator has asked for. */
#pragma once

#include "review/review.h"

struct choice {
	struct text_list paths; /* labels; none means all */
	struct text_list excludes;
	const struct text_list *allowed; /* the patterns of --allow-risky, or NULL */
	bool include_ignored;
	/* If set, says whether a label that names no delta is of use all the same. */
	bool (*names_other_change)(const struct choice *choice, const char *label);
	/* If set, says whether the operator has turned a change down. That excludes it. */
	bool (*declines)(const void *self, const struct delta *delta);
	const void *self;
};

/*
 * Turns what the operator typed into labels. A relative path starts at the current directory if
 * that is in the target, and else at the target.
 */
int choice_add_path(struct choice *choice, struct review *review, const char *typed);

/* Whether the paths name it or a directory above it. */
bool choice_names(const struct choice *choice, const struct delta *delta);
bool choice_names_label(const struct choice *choice, const char *label);

/* Fails if a path names no change. */
int choice_check(const struct choice *choice, struct review *review);

/* Gives each delta a fate, so that what is applied makes a tree. */
void select_deltas(struct review *review, const struct choice *choice);
