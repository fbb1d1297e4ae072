/* The policy of a command that takes `run`'s options. */
#pragma once

#include "cli/options.h"
#include "policy/policy.h"

/*
 * As options_parse(). `model` starts with a struct policy, and `table` holds policy_settings and
 * perhaps more. The result is complete and checked, unless help was asked for.
 */
int policy_read(char **argv, const struct setting *table, void *model, struct arguments *out,
		struct problem *problem);

/* Also fills `asked`, unless it is NULL, with the policy before --ci adapts it to this job. */
int policy_read_asked(char **argv, const struct setting *table, void *model, struct policy *asked,
		      struct arguments *out, struct problem *problem);
