/* Takes the sandbox that a run will use: a new one, or the one that --name continues. */
#pragma once

#include "policy/layout/layout.h"
#include "state/draft.h"

/*
 * `out` is locked and shown as running. The caller closes it after a failure too. With --from,
 * `draft` becomes that sandbox.
 */
int claim_sandbox(const struct state *state, const struct policy *policy,
		  const struct layout *layout, char *const *command, struct draft *draft,
		  struct sandbox *out, struct problem *problem);

/* For a path that `layout` has gained while the sandbox runs. */
int claim_note_shown(struct sandbox *sandbox, const struct layout *layout, const char *path);

/* For a run that names a sandbox which is running. Returns -EBUSY. */
int claim_refuse_running(const char *name, struct problem *problem);
