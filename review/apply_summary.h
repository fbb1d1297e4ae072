/* Tells the operator what an apply has taken, and what it has left. */
#pragma once

#include "review/git_plan.h"
#include "review/tally.h"

struct apply_summary {
	struct tally applied;
	size_t ignored;	    /* stay in the sandbox */
	size_t bookkeeping; /* stay in the sandbox */
	size_t others;	    /* stay in the sandbox */
	size_t specials;
	size_t outside;
};

struct apply_summary apply_summary_count(const struct review *review, const struct git_plan *git);
bool apply_summary_leaves_work(const struct apply_summary *result);
void apply_summary_list(const struct review *review, const struct git_plan *git);
void apply_summary_say_outside(const struct review *review);
void apply_summary_say(const struct review *review, const struct apply_summary *result,
		       const struct git_plan *git, bool dry_run);
