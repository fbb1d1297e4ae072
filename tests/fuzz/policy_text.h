/* A policy file that is held in memory. */
#pragma once

#include "policy/policy.h"

/* As --policy does, but without policy_check(). A failure always comes with a problem. */
int policy_text_read(const void *bytes, size_t size, struct policy *out, struct problem *problem);
