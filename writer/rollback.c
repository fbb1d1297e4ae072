/*
 * The way out of an apply that cannot be completed. The sandbox's journal is still the old one, so
 * what has been placed now compares equal, and the rest is still a change. Only the host's own
 * files that the apply has moved must go back, because the sandbox shows them from their old paths.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "cli/say.h"
#include "writer/swap.h"

static char *staged_path(const struct transaction *transaction, const struct step *step)
{
	return path_join(transaction->plan->stages.items[step->stage],
			 staged_name(transaction->plan, step).text);
}

/* Those that have reached their new paths return to the stage, since names may have been swapped.
 */
static void recall(struct transaction *transaction)
{
	struct id_map taken = {0};

	for_each_step(step, transaction->plan) {
		if (step->kind == STEP_TAKE &&
		    id_map_put(&taken, (struct file_id){.inode = step->number}, step) < 0)
			must_have(NULL);
	}
	for_each_step(step, transaction->plan) {
		struct path_at at;

		if (step_puts(step) &&
		    id_map_get(&taken, (struct file_id){.inode = step->number}) &&
		    !transaction_is_staged(transaction, step) &&
		    walker_find(&transaction->walker, step->path, &at) == 0)
			renameat(at.directory.raw, at.name, transaction->stages[step->stage].raw,
				 staged_name(transaction->plan, step).text);
	}
	id_map_free(&taken);
}

/* Where its old path is taken or closed to us, a copy is saved. */
static int restore(struct transaction *transaction, const struct step *step)
{
	scoped_free char *staged = staged_path(transaction, step);
	const struct version_name name = staged_name(transaction->plan, step);
	struct path_at at;

	if (walker_make_way(&transaction->walker, step->path, &at) == 0 &&
	    rename_to_free_name(transaction_at(transaction, step, name.text), at) == 0)
		return 0;

	const int err = transaction_save(transaction, step, staged);

	if (err < 0)
		return transaction_fail(transaction, err, "save a copy of", staged);
	say("cannot put '%s' back; it is saved in %s", step->path, transaction->plan->saved);
	return 0;
}

static int enter(struct transaction *transaction, enum phase phase)
{
	int err = plan_enter(transaction->apply, &transaction->phase, phase);

	return err < 0 ? transaction_fail(transaction, err, "write in",
					  transaction->project->site.sandbox_path)
		       : 0;
}

int rollback_all(struct transaction *transaction)
{
	struct plan *plan = transaction->plan;
	int err = transaction->phase == PHASE_PLACING ? enter(transaction, PHASE_RECALLING) : 0;

	if (err == 0 && transaction->phase == PHASE_RECALLING)
		recall(transaction);
	/* A disk that refuses this is why we are here, and must not keep us. */
	transaction_sync(transaction);
	transaction->project->problem.text[0] = '\0';
	if (err == 0 && transaction->phase != PHASE_RESTORING)
		err = enter(transaction, PHASE_RESTORING);
	for_each_step(step, plan) {
		if (err == 0 && step->kind == STEP_TAKE && transaction_is_staged(transaction, step))
			err = restore(transaction, step);
	}
	return err;
}
