/* What a guest gets in place of each secret. */
#pragma once

#include "base/problem.h"
#include "base/sha256.h"
#include "policy/net/rules.h"
#include "protocol/egress.h"

struct setup;

/* Fills the plan's `placeholders` and `values`, and sets the guest's variables. */
int placeholders_make(const struct net_rules *rules, struct egress_plan *plan, struct setup *setup,
		      struct problem *problem);

/* What the placeholders are made from. It needs sha256_load(). */
int placeholders_make_seed(const struct setup *setup, struct sha256 *seed, struct problem *problem);

/* Wipes the values. */
void placeholders_free(struct egress_plan *plan);
