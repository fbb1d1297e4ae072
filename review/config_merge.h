/*
 * A guest's harmless changes to a repository's `config`, such as the upstream of a new branch.
 * They are made key by key in the host's file, which may have changed meanwhile and may hold
 * credentials that the guest never saw. No line of the guest's is copied.
 */
#pragma once

#include "review/git_plan.h"

/* If `delta` is such a change, it is no longer risky, refused or a conflict. */
void config_merge_classify(struct review *review, struct delta *delta);

/* Makes the files that arrive, unless `plan` is a preview, and notes each setting. */
int config_merge_plan(struct review *review, struct git_plan *plan);
