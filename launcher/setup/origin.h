/* The sandbox of --from, whose files a run starts with. */
#pragma once

#include "policy/resolve/resolve.h"
#include "state/draft.h"

/*
 * Gives the policy the origin's target, unless it names one. A later step of a CI job continues the
 * job's sandbox, and so loses its --from here.
 */
int origin_adopt(struct policy *policy, struct problem *problem);

/*
 * Opens the state directory, forks the origin, and adds the rules that it remembers to `policy`.
 * They are read from the fork, and so are those that held for its files.
 */
int origin_fork(struct resolved_policy *resolved, struct policy *policy, struct draft *out,
		struct problem *problem);
