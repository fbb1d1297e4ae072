/* --ci: what the preset adds to a policy, from the runner's variables. */
#pragma once

#include "policy/policy.h"

/* Fills in what the operator has left open. Does nothing without --ci. */
int ci_complete(struct policy *policy, struct problem *problem);

/* Fails if one of these values of -e is a token of the runner's. */
int ci_refuse_tokens(const struct text_list *variables, struct problem *problem);
