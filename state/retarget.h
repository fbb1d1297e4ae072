/* Attaches a sandbox to the place that its project has been moved to. */
#pragma once

#include "protocol/deny_rules.h"
#include "state/sandbox.h"

/* What tells a directory from any other on its disk, under any name; or NULL. The caller frees it.
 */
char *retarget_identify(const char *directory);

/*
 * If the sandbox's target is gone, and `directory` or one above it is that very directory under a
 * new name, returns that name for the caller to free. Otherwise returns NULL.
 */
char *retarget_find_moved(const struct info *info, const char *directory);

/* For a locked sandbox with its info. `target` has no links in it. It can safely be repeated. */
int retarget(const struct state *state, struct sandbox *sandbox, const char *target,
	     struct problem *problem);

/* Calls retarget() if retarget_find_moved() finds the target from `directory`, and says so. */
int retarget_follow(const struct state *state, struct sandbox *sandbox, const char *directory,
		    struct problem *problem);

/* The end of a message about a target that is gone. The caller frees it. */
char *retarget_advise(const struct sandbox *sandbox);

/*
 * The next run reads a rule as it was written, so one that spells out the old target `from` needs
 * another spelling. The rule's directory lies in `from`. The caller frees the result.
 */
char *retarget_respell(const struct deny_rule *rule, const char *from);
