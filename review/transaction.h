/*
 * Changes the host, wholly or not at all. stage.c prepares everything, the rest of the sandbox
 * included, and syncs it. Renaming the plan out of its first phase is the point of no return; from
 * there commit.c only rolls forward, in this process or in the next one that takes the sandbox.
 * If that fails a second time, rollback.c gives the apply up, and the sandbox keeps the rest.
 */
#pragma once

#include "review/plan.h"

struct transaction {
	struct sandbox *sandbox;
	struct problem *problem;
	struct plan *plan;
	struct host_fd apply;
	struct host_fd *stages;
	struct walker walker;
	size_t saved; /* how many files have been copied to `plan->saved` */
	bool keeps_sandbox;
	bool is_resumed;
};

/*
 * Applies the plan, after which `review` is good only for closing. If the sandbox is about to be
 * removed, its files are not tidied. -EAGAIN means that the host changed meanwhile.
 */
int transaction_run(struct review *review, struct plan *plan, bool keeps_sandbox);

/* Completes or calls off an interrupted apply, if there is one, and says so. Needs the lock. */
int transaction_recover(struct sandbox *sandbox, struct problem *problem);

/* Between the files of this module. */
int transaction_fail(struct transaction *transaction, int err, const char *verb, const char *path);
/* Syncs the stages, the directories that steps change, and in bulk everything else. */
int transaction_sync(struct transaction *transaction);
/* Whether the host has at the step's path what it had when the plan was made. */
int transaction_expects(struct transaction *transaction, const struct step *step, bool *out);
/* Whether the step's file is in its stage. */
bool transaction_is_staged(const struct transaction *transaction, const struct step *step);
int transaction_remove_stages(struct transaction *transaction);
int stage_all(struct transaction *transaction, struct review *review);
int commit_all(struct transaction *transaction);
/* Gives times to the files that have been placed. */
void commit_give_times(struct transaction *transaction);
/* Removes the stages, and gives directories their modes. */
int commit_tidy(struct transaction *transaction);
int commit_replace_layer(struct transaction *transaction);
/* Puts back the host's files that the apply has moved. */
int rollback_all(struct transaction *transaction);

/* Rewrites the layer, in memory, as what is to remain over the host as it will be. */
int remainder_build(struct review *review);
