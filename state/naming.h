/* Takes a name for a sandbox. */
#pragma once

#include "state/sandbox.h"

/* A name may be taken in either of two directories, so those who choose one take turns. */
int naming_await_turn(const struct state *state, struct host_fd *turn);

/*
 * Locks the sandbox of that name, during a turn. Returns -ENOENT if the name is free, after
 * removing a leftover that had it.
 */
int naming_lock_existing(const struct state *state, const char *name, struct sandbox *out);

/* Returns -EEXIST if a sandbox has the name now, so that long work need not be in vain. */
int naming_check_free(const struct state *state, const char *name, struct problem *problem);
/* The same for good: nobody else takes the name while `turn` is open. */
int naming_reserve(const struct state *state, const char *name, struct host_fd *turn,
		   struct problem *problem);

/* For an error from making a sandbox. Returns `err`. */
int naming_refuse_creation(const struct state *state, int err, struct problem *problem);
