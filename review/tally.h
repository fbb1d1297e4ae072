/* What is shown of the list, and counts of the rest. */
#pragma once

#include "review/select.h"

enum fold {
	FOLD_NONE,
	FOLD_IGNORED,
	FOLD_GIT,
	FOLD_BOOKKEEPING,
};

struct tally {
	size_t added;
	size_t modified;
	size_t deleted;
	size_t renamed;
	size_t ignored;
	size_t git;
	size_t bookkeeping;
	size_t in_worktrees; /* bookkeeping that may be work */
	size_t risky;	     /* also counted as added, modified, deleted or renamed */
	size_t total;
};

/* The reasons of a listed delta, which for a rename are those of either end. */
const char *listed_risk(const struct delta *delta);
const char *listed_conflict(const struct delta *delta);
const char *listed_refusal(const struct delta *delta);
enum fold listed_fold(const struct delta *delta);

void tally_add(struct tally *tally, const struct delta *delta, enum fold fold);
/* "2 added, 1 deleted", of the first four counts and Git's. The caller frees it. */
char *tally_describe(const struct tally *tally);

/* The label, with a slash if it is only a directory, in quotes if need be. The caller frees it. */
char *listed_name(const struct delta *delta);
/* A line of `git diff --name-status`, without the newline. The caller frees it. */
char *listed_status_line(const struct delta *delta);

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}
