/*
 * The run that `learn` learns from: an ordinary `cordon run --rm`, with every wall up. If
 * the policy names a sandbox that exists, the run has a copy of that.
 */
#pragma once

#include <jansson.h>

#include "policy/policy.h"

/* Returns its report; or NULL, and then `problem` is set unless the run itself has said why. */
json_t *learn_run(const struct policy *policy, char **command, struct problem *problem);
