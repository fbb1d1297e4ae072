/*
 * What a coding agent keeps in the project for its own use: its permissions, locks and worktrees.
 * These lie at risky paths, but nobody has asked for them. So they stay in the sandbox as ignored
 * files do, where they can run nothing, and do not stop an apply.
 */
#pragma once

#include "review/checkout.h"
#include "review/git_plan.h"

/* Comes after the parent's turn, and after the role is known. `checkout` may be NULL. */
void bookkeeping_classify(struct review *review, struct delta *delta, struct checkout *checkout);

/* Whether it is a working tree that stays behind, or a repository's entry for one. */
bool bookkeeping_is_worktree(const struct delta *delta);

/* Gives a ref to the commits that only the HEAD of such a worktree leads to. */
void bookkeeping_rescue_heads(struct merger *merger);

/* Adds a line for each such working tree in the target, with the command that applies it. */
void bookkeeping_describe_worktrees(struct review *review, struct text_list *lines);
