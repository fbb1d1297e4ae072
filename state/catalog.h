/* Finds the sandboxes of a state directory, and says what is wrong with one that cannot be used. */
#pragma once

#include "state/sandbox.h"

enum catalog_access {
	CATALOG_LOOK,	/* it may be running, and is not locked */
	CATALOG_CHANGE, /* locked, or paused if it is running */
	CATALOG_MOVE,	/* locked, and its target need not be where it was */
	CATALOG_REMOVE, /* locked; it may be damaged, and a running one is refused */
};

/* Opens the state directory of the current user. It may be read-only. */
int catalog_open_state(struct state *out, struct problem *problem);

/* The names of the running and kept sandboxes. */
void catalog_list(const struct state *state, struct text_list *names);

/*
 * Opens a sandbox, with its info. If `name` is NULL, that is the only one whose target holds the
 * current directory. The caller closes `out` after a failure too.
 */
int catalog_open(const struct state *state, const char *name, enum catalog_access access,
		 struct sandbox *out, struct problem *problem);

/* Opens one with its info, and neither locks it nor says anything. `out` is as above. */
int catalog_peek(const struct state *state, const char *name, struct sandbox *out);

/* As info_read(), but a file that is missing or damaged is made up for, in memory. */
int catalog_read_info(struct sandbox *sandbox);

/* For an error from opening, locking or reading `sandbox`. Returns `err`. */
int catalog_explain(const struct sandbox *sandbox, int err, struct problem *problem);

/* Removes what killed --rm runs and interrupted removals have left. */
void catalog_remove_leftovers(const struct state *state);
/* The same for the kept ones that hold nothing, which a run that is killed as it starts leaves. */
void catalog_remove_unused(const struct state *state);
/* One of the former, locked. It becomes a kept sandbox if its home cannot be saved. */
int catalog_remove_leftover(const struct state *state, struct sandbox *sandbox);

/* Says so, if a power cut has lost some of its changes. */
void catalog_say_losses(const struct sandbox *sandbox);
