#include "review/transaction.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/number.h"
#include "base/path.h"
#include "cli/say.h"
#include "review/template_dir.h"
#include "state/catalog.h"
#include "state/review_client.h"

static struct transaction transaction_begin(struct sandbox *sandbox, struct problem *problem,
					    struct plan *plan)
{
	struct host_fd *stages = must_have(calloc(plan->stages.count + 1, sizeof(*stages)));

	for (size_t i = 0; i < plan->stages.count; i++)
		stages[i] = HOST_FD_NONE;
	return (struct transaction){.sandbox = sandbox,
				    .problem = problem,
				    .plan = plan,
				    .apply = HOST_FD_NONE,
				    .stages = stages,
				    .walker = WALKER_NONE,
				    .keeps_sandbox = true};
}

static void transaction_end(struct transaction *transaction)
{
	for (size_t i = 0; i < transaction->plan->stages.count; i++)
		host_fd_close(&transaction->stages[i]);
	free(transaction->stages);
	host_fd_close(&transaction->apply);
	walker_reset(&transaction->walker);
}

#define scoped_transaction __attribute__((cleanup(transaction_end))) struct transaction

int transaction_fail(struct transaction *transaction, int err, const char *verb, const char *path)
{
	const char *name = transaction->sandbox->name;

	if (transaction->plan->phase == PHASE_STAGING)
		return problem_set(transaction->problem, err,
				   "cannot %s '%s': %s; nothing was changed", verb, path,
				   strerror(-err));
	if (transaction->is_resumed)
		return problem_set(transaction->problem, err, "cannot %s '%s': %s", verb, path,
				   strerror(-err));
	return problem_set(transaction->problem, err,
			   "cannot %s '%s': %s; sandbox %s is partly applied: put that right, and "
			   "'cordon apply %s' completes it",
			   verb, path, strerror(-err), name, name);
}

/* One that is gone, or that has been closed to us, has nothing that we could sync. */
static int sync_directory(struct transaction *transaction, const char *path)
{
	scoped_fd directory = HOST_FD_NONE;
	int err = walker_open_directory(&transaction->walker, path, &directory);

	if (is_missing(err) || err == -EACCES)
		return 0;
	if (err == 0)
		err = (int)checked(transaction->plan->in_bulk ? syncfs(directory.raw)
							      : fsync(directory.raw));
	return err < 0 ? transaction_fail(transaction, err, "sync", path) : 0;
}

static int sync_parent(struct transaction *transaction, const char *path)
{
	scoped_free char *parent = path_parent(path);

	return sync_directory(transaction, parent);
}

static int sync_changed_directories(struct transaction *transaction)
{
	uint64_t synced_device = 0;

	for_each_step(step, transaction->plan) {
		struct statx status;
		int err = 0;

		if (step->fallback && !transaction->plan->in_bulk)
			err = sync_parent(transaction, step->path);
		if (step->kind == STEP_DIRECTORY &&
		    walker_stat(&transaction->walker, step->path, &status) == 0 &&
		    status.stx_mode && file_id_of(&status).device != synced_device) {
			err = sync_directory(transaction, step->path);
			synced_device = transaction->plan->in_bulk ? file_id_of(&status).device : 0;
		}
		if (err < 0)
			return err;
	}
	return 0;
}

int transaction_sync(struct transaction *transaction)
{
	const struct plan *plan = transaction->plan;
	int err = 0;

	walker_reset(&transaction->walker);
	for (size_t i = 0; i < plan->stages.count && err == 0; i++) {
		err = sync_directory(transaction, plan->stages.items[i]);
		if (err == 0 && !plan->in_bulk)
			err = sync_parent(transaction, plan->stages.items[i]);
	}
	return err < 0 || plan->phase == PHASE_STAGING ? err
						       : sync_changed_directories(transaction);
}

bool transaction_is_staged(const struct transaction *transaction, const struct step *step)
{
	struct stat status;

	return fstatat(transaction->stages[step->stage].raw, decimal(step->number).text, &status,
		       AT_SYMLINK_NOFOLLOW) == 0 ||
	       errno != ENOENT;
}

int transaction_expects(struct transaction *transaction, const struct step *step, bool *out)
{
	struct statx status;
	int err = walker_stat(&transaction->walker, step->path, &status);
	const struct baseline now = baseline_of(&status);

	*out = S_ISDIR(step->expected.mode) ? S_ISDIR(now.mode)
					    : baseline_same_content(&step->expected, &now);
	return err;
}

int transaction_remove_stages(struct transaction *transaction)
{
	const struct text_list *stages = &transaction->plan->stages;

	for (size_t i = 0; i < stages->count; i++) {
		struct path_at at;
		int err = walker_find(&transaction->walker, stages->items[i], &at);

		if (err == 0 && walker_mode(&transaction->walker, stages->items[i]))
			err = directory_remove(at.directory, at.name);
		if (err < 0 && !is_missing(err))
			return transaction_fail(transaction, err, "remove", stages->items[i]);
	}
	return 0;
}

static int forget_plan(struct transaction *transaction)
{
	int err = directory_remove(transaction->sandbox->directory, APPLY_DIRECTORY);

	return err < 0 ? transaction_fail(transaction, err, "clean", transaction->sandbox->path)
		       : 0;
}

static int call_off(struct transaction *transaction)
{
	int err = transaction_remove_stages(transaction);

	return err < 0 ? err : forget_plan(transaction);
}

static int roll_forward(struct transaction *transaction)
{
	int err = commit_all(transaction);

	if (transaction->saved > 0)
		say("saved the host's version of %zu %s in %s", transaction->saved,
		    transaction->saved == 1 ? "file" : "files", transaction->plan->saved);
	return err < 0 ? err : forget_plan(transaction);
}

int transaction_run(struct review *review, struct plan *plan, bool keeps_sandbox)
{
	scoped_transaction transaction = transaction_begin(review->sandbox, review->problem, plan);
	int err = stage_all(&transaction, review);

	if (err == 0)
		err = plan_advance(plan, transaction.apply);
	if (err < 0)
		transaction_fail(&transaction, err, "write in", review->sandbox->path);
	if (plan->phase == PHASE_STAGING)
		call_off(&transaction);
	transaction.keeps_sandbox = keeps_sandbox;
	return err < 0 ? err : roll_forward(&transaction);
}

static void say_problem(struct transaction *transaction)
{
	if (transaction->problem->text[0])
		say("%s", transaction->problem->text);
	transaction->problem->text[0] = '\0';
}

/* What the project's file system refuses is said, but must not keep the sandbox closed for good. */
static int give_up(struct transaction *transaction)
{
	const enum phase phase = transaction->plan->phase;
	const char *name = transaction->sandbox->name;
	int err = 0;

	say_problem(transaction);
	if (phase == PHASE_PLACING)
		commit_give_times(transaction);
	if (phase == PHASE_FINISHING)
		err = commit_replace_layer(transaction);
	else if (phase != PHASE_STAGING)
		err = rollback_all(transaction);
	if (err < 0)
		return err;
	if (phase != PHASE_STAGING && phase != PHASE_FINISHING)
		commit_tidy(transaction);
	say_problem(transaction);
	say("gave up an interrupted apply of sandbox %s; nothing is lost, and 'cordon diff %s' "
	    "shows "
	    "what is still to apply",
	    name, name);
	return forget_plan(transaction);
}

static int resume(struct transaction *transaction)
{
	const struct plan *plan = transaction->plan;
	const char *name = transaction->sandbox->name;

	for (size_t i = 0; i < plan->stages.count && plan->phase != PHASE_FINISHING; i++) {
		const char *stage = plan->stages.items[i];
		int err =
			walker_open_directory(&transaction->walker, stage, &transaction->stages[i]);

		if (err < 0 && !is_missing(err))
			return transaction_fail(transaction, err, "open", stage);
		/* The layer is as it was, so applying it again brings back what was staged. */
		if (err < 0 && plan->phase != PHASE_STAGING) {
			say("an apply of sandbox %s was interrupted, and '%s' has been removed "
			    "since; "
			    "see 'cordon diff %s' for what is still to apply",
			    name, stage, name);
			return forget_plan(transaction);
		}
	}

	bool had_begun = plan->phase != PHASE_STAGING;

	if (!had_begun)
		template_dir_remove_strays(transaction);
	if (plan->phase > PHASE_FINISHING ||
	    (had_begun ? roll_forward(transaction) : call_off(transaction)) < 0)
		return give_up(transaction);
	if (had_begun)
		say("completed an interrupted apply of sandbox %s", name);
	else
		say("an apply of sandbox %s was interrupted before it changed anything", name);
	return 0;
}

int transaction_recover(struct sandbox *sandbox, struct problem *problem)
{
	scoped_fd apply = HOST_FD_NONE;
	scoped_plan plan = {0};

	if (!review_was_interrupted(sandbox))
		return 0;

	int err = directory_open(sandbox->directory, APPLY_DIRECTORY, &apply);

	if (err == 0)
		err = plan_load(apply, &plan);
	if (err == -ENOENT) {
		err = directory_remove(sandbox->directory, APPLY_DIRECTORY);
		if (err == 0)
			say("cleaned up after an interrupted apply of sandbox %s", sandbox->name);
		return err < 0 ? catalog_explain(sandbox, err, problem) : 0;
	}
	if (err < 0)
		return catalog_explain(sandbox, err, problem);

	scoped_transaction transaction = transaction_begin(sandbox, problem, &plan);

	transaction.apply = host_fd_move(&apply);
	transaction.is_resumed = true;
	return resume(&transaction);
}
