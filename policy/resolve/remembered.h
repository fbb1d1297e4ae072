/*
 * What a named sandbox carries from run to run: its deny rules, its system calls and its image.
 * Forgetting a grant only stops a command, but forgetting these would show it what the operator
 * meant to keep from it.
 */
#pragma once

#include "policy/policy.h"
#include "state/info.h"
#include "state/state.h"

/* Adds to `policy` what the sandbox of its --from or --name remembers, if there is one. */
int remembered_recall(const struct state *state, struct policy *policy, struct problem *problem);
/* The same from that sandbox's directory, or a branch of it. */
int remembered_recall_in(struct host_fd sandbox, struct policy *policy, struct problem *problem);

/* For --from: a policy that says nothing of a target gets the origin's. */
void remembered_adopt_target(const struct info *origin, struct policy *policy);

/* Stores all but --deny-read, which deny_rules_save() does. */
int remembered_save(const struct policy *policy, struct host_fd sandbox);
