/* --ci: what the preset adds to a policy, from the runner's variables. */
#pragma once

#include "policy/policy.h"

/* In a cleaned Git configuration, this starts a line that names a file which it included. */
#define CI_INCLUDE_MARK "# included: "

/* Fills in what the operator has left open. Does nothing without --ci. */
int ci_complete(struct policy *policy, struct problem *problem);
