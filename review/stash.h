/*
 * Git's stashes are the entries of one ref's log, and none descends from another. So two sides'
 * stashes are joined as lists, and not by the rules for branches.
 */
#pragma once

#include "review/git_sides.h"

#define STASH_REF "refs/stash"
#define STASH_LOG "logs/" STASH_REF

/* Starts zeroed. */
struct stash_list {
	struct reftable store;
	struct ref_log log;	/* the host's entries, with the guest's new ones on top */
	char *top;		/* the id of the newest, or NULL */
	struct text_list added; /* the ids of the guest's new ones, the oldest first */
	bool guest_has_dropped; /* one that it had from the host */
};

/*
 * With `drops`, those that the guest has dropped are left out. Returns false if a side's ref does
 * not go with its log; then only `added` is of use.
 */
bool stash_join(const struct git_sides *sides, bool drops, struct stash_list *out);
void stash_list_free(struct stash_list *list);
