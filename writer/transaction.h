/*
 * Changes the host, wholly or not at all. stage.c prepares everything, the rest of the sandbox
 * included, and syncs it. Renaming the plan out of its first phase is the point of no return; from
 * there commit.c only rolls forward, in this process or in the next one that takes the sandbox.
 * If that fails a second time, rollback.c gives the apply up, and the sandbox keeps the rest.
 *
 * No file of the host's is ever unlinked or renamed over. It moves into the stage, in the same call
 * that takes it from its name, and retire.c then looks at it where nobody can open it any more.
 */
#pragma once

#include "state/undo_history.h"
#include "writer/plan_file.h"
#include "writer/project.h"

struct transaction {
	struct project *project;
	struct plan *plan;
	enum phase phase;
	struct host_fd apply;
	struct host_fd *stages;
	struct walker walker;
	size_t saved; /* how many files have gone to `plan->saved` */
	bool is_resumed;
};

/* Completes a checked plan, and finds out what would make it fail. It changes nothing. */
int transaction_prepare(struct project *project, struct plan *plan);

/*
 * Applies a prepared plan. -EAGAIN means that the host changed meanwhile. `*has_saved` says whether
 * anything went to `plan->saved`.
 */
int transaction_run(struct project *project, struct plan *plan, bool *has_saved);

/* Completes or calls off an interrupted apply, if there is one, and says so. Needs the lock. */
int transaction_recover(struct project *project);

/* Moves the journal that cordon-review has left in the workspace to `directory`. */
int transaction_take_journal(struct project *project, struct host_fd directory);

/* Between the files of this module. */
int transaction_fail(struct transaction *transaction, int err, const char *verb, const char *path);
const char *transaction_noun(const struct transaction *transaction);
/* Syncs the stages, the directories that steps change, and in bulk everything else. */
int transaction_sync(struct transaction *transaction);
/* Whether the host has at the step's path what it had when the plan was made. */
int transaction_expects(struct transaction *transaction, const struct step *step, bool *out);
/* A name in the step's stage. */
struct path_at transaction_at(const struct transaction *transaction, const struct step *step,
			      const char *name);
/* Whether the step's file is in its stage. */
bool transaction_is_staged(const struct transaction *transaction, const struct step *step);
/* Copies the file at `path` to saved/, under the step's label. */
int transaction_save(struct transaction *transaction, const struct step *step, const char *path);
int transaction_remove_stages(struct transaction *transaction);

int stage_all(struct transaction *transaction);
int commit_all(struct transaction *transaction);
/* Gives times to the files that have been placed. */
void commit_give_times(struct transaction *transaction);
/* Retires the host's versions, removes the stages, and gives directories their modes. */
int commit_tidy(struct transaction *transaction);
int commit_replace_layer(struct transaction *transaction);
/* Puts back the host's files that the apply has moved. */
int rollback_all(struct transaction *transaction);
/* Takes the host's versions out of the stages: to `apply/`, to saved/, or beside the stage. */
int retire_all(struct transaction *transaction);
