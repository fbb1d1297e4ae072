/*
 * A sandbox in the making, such as a fork. It lies inside a transient sandbox that has nothing
 * else, so if cordon is killed, it is removed as a leftover and never taken for a run's. It gets
 * its name in one step, once it is whole.
 */
#pragma once

#include "state/branch.h"

/* Starts as DRAFT_NONE. */
struct draft {
	struct sandbox holder;
	struct sandbox sandbox; /* locked; it has no name and no parent */
};

#define DRAFT_NONE ((struct draft){SANDBOX_NONE, SANDBOX_NONE})
#define scoped_draft __attribute__((cleanup(draft_close))) struct draft

/* Makes an empty one. The caller closes `out` after a failure too. */
int draft_create(const struct state *state, struct draft *out, struct problem *problem);

/*
 * Opens a sandbox whose files are to be branched or replaced. It is locked, or paused if it is
 * running, and has no interrupted apply. `name` and `out` are as for catalog_open().
 */
int draft_open_origin(const struct state *state, const char *name, struct sandbox *out,
		      struct problem *problem);

/*
 * Makes one with the files and the rules of such a sandbox, less what that holds for its home. Its
 * info names the origin, and is not stored yet.
 */
int draft_fork(const struct state *state, struct sandbox *origin, enum branch_kind kind,
	       struct draft *out, struct problem *problem);

/* Puts it, with its info, in the place of a sandbox that is locked and empty. */
int draft_become(struct draft *draft, struct sandbox *empty);
/* Stores its info, and makes it a kept sandbox, durably. The caller closes `out`, which is locked.
 */
int draft_install(const struct state *state, struct draft *draft, const char *name,
		  struct sandbox *out, struct problem *problem);

/* Removes it, unless it has become a sandbox. */
void draft_close(struct draft *draft);
