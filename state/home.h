/*
 * The homes of --home. Each is a plain tree in the state directory, which a run sees copy-on-write
 * like any host directory, so that several can use it at once. What a run changes there lies in its
 * own layer until it ends, and then moves to the home. Guests chose all of its content, so no link
 * in it is followed.
 */
#pragma once

#include "state/sandbox.h"

/* The caller frees it. */
char *home_path(const struct state *state, const char *name);

/*
 * Makes the home if need be, and saves to it what killed runs have left. It counts as in use while
 * `out` is open.
 */
int home_open(const struct state *state, const char *name, struct host_fd *out,
	      struct problem *problem);

/* Moves what a locked sandbox holds for its home, if anything, to that home. */
int home_save(const struct state *state, struct sandbox *sandbox, struct problem *problem);

bool home_in_use(const struct state *state, const char *name);
int home_remove(const struct state *state, const char *name, struct problem *problem);
