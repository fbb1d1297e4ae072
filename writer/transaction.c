#include "writer/transaction.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "cli/say.h"
#include "layer/journal.h"
#include "writer/check.h"
#include "writer/copy.h"
#include "writer/git_locks.h"
#include "writer/history.h"
#include "writer/identity.h"
#include "writer/ref_files.h"
#include "writer/saved.h"
#include "writer/swap.h"
#include "writer/template_dir.h"

static struct transaction transaction_begin(struct project *project, struct plan *plan)
{
	struct host_fd *stages = must_have(calloc(plan->stages.count + 1, sizeof(*stages)));

	for (size_t i = 0; i < plan->stages.count; i++)
		stages[i] = HOST_FD_NONE;
	return (struct transaction){.project = project,
				    .plan = plan,
				    .apply = HOST_FD_NONE,
				    .stages = stages,
				    .walker = WALKER_NONE};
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

const char *transaction_noun(const struct transaction *transaction)
{
	return transaction->plan->undoes ? "undo" : "apply";
}

int transaction_fail(struct transaction *transaction, int err, const char *verb, const char *path)
{
	const char *name = transaction->project->site.sandbox_name;

	if (transaction->phase == PHASE_STAGING)
		return problem_set(&transaction->project->problem, err,
				   "cannot %s '%s': %s; nothing was changed", verb, path,
				   strerror(-err));
	if (transaction->is_resumed)
		return problem_set(&transaction->project->problem, err, "cannot %s '%s': %s", verb,
				   path, strerror(-err));
	return problem_set(&transaction->project->problem, err,
			   "cannot %s '%s': %s; sandbox %s is partly %s: put that right, and "
			   "'cordon %s %s' completes it",
			   verb, path, strerror(-err), name,
			   transaction->plan->undoes ? "taken back" : "applied",
			   transaction->plan->undoes ? "diff" : "apply", name);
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

		if ((step->old_value || step->fallback) && !transaction->plan->in_bulk)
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
	return err < 0 || transaction->phase == PHASE_STAGING
		       ? err
		       : sync_changed_directories(transaction);
}

struct path_at transaction_at(const struct transaction *transaction, const struct step *step,
			      const char *name)
{
	return (struct path_at){transaction->stages[step->stage], name};
}

bool transaction_is_staged(const struct transaction *transaction, const struct step *step)
{
	struct stat status;

	return fstatat(transaction->stages[step->stage].raw,
		       staged_name(transaction->plan, step).text, &status,
		       AT_SYMLINK_NOFOLLOW) == 0 ||
	       errno != ENOENT;
}

int transaction_expects(struct transaction *transaction, const struct step *step, bool *out)
{
	struct statx status;
	int err = walker_stat(&transaction->walker, step->path, &status);
	const struct identity now = identity_of(&status);
	scoped_free char *value =
		step->old_value && step->git_dir ? ref_value(&transaction->walker, step) : NULL;

	if (value)
		*out = text_equal(value, step->old_value);
	else if (S_ISDIR(step->expected.mode))
		*out = S_ISDIR(now.mode);
	else
		*out = identity_holds(&step->expected, &now);
	return err;
}

/* While staging, the host still has the file, and one sync at the end does for all. */
int transaction_save(struct transaction *transaction, const struct step *step, const char *path)
{
	scoped_free char *label = project_label(transaction->project, step->path);
	const int result = saved_copy(transaction->plan->saved, path, label);

	if (result <= 0)
		return result;
	transaction->saved++;
	return transaction->phase == PHASE_STAGING ? 0 : saved_sync(transaction->plan->saved);
}

int transaction_take_journal(struct project *project, struct host_fd directory)
{
	scoped_free char *path = path_join(project->grant.workspace, JOURNAL_NAME);
	const struct path_at draft = {directory, JOURNAL_NAME ".new"};
	scoped_walker walker = WALKER_NONE;

	unlinkat(draft.directory.raw, draft.name, 0);

	int err = renameat(AT_FDCWD, path, draft.directory.raw, draft.name) == 0
			  ? 0
			  : copy_exactly(&walker, path, draft, true);

	if (err == 0 && !S_ISREG(identity_at(draft).mode))
		err = -EINVAL;
	if (err == 0)
		err = (int)checked(
			renameat(directory.raw, draft.name, directory.raw, JOURNAL_NAME));
	return err < 0 ? err : (int)checked(fsync(directory.raw));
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
	int err = directory_remove(transaction->project->sandbox, APPLY_DIRECTORY);

	return err < 0 ? transaction_fail(transaction, err, "clean",
					  transaction->project->site.sandbox_path)
		       : 0;
}

static int call_off(struct transaction *transaction)
{
	int err = git_locks_release_all(transaction);

	if (err == 0)
		err = transaction_remove_stages(transaction);
	return err < 0 ? err : forget_plan(transaction);
}

/* The last step. A plan of version 1 has no target, and has kept nothing for `undo`. */
static int conclude(struct transaction *transaction)
{
	const struct plan *plan = transaction->plan;
	const bool is_recorded = plan->target && plan->count > 0 && !plan->undoes;
	const int err = is_recorded    ? history_add(transaction->project, plan)
			: plan->undoes ? history_remove(plan->undoes)
				       : 0;

	if (err < 0)
		return transaction_fail(transaction, err, "write in",
					transaction->project->site.state_path);
	return is_recorded ? 0 : forget_plan(transaction);
}

static void say_saved(struct transaction *transaction)
{
	if (transaction->saved > 0)
		say("saved the host's version of %zu %s in %s", transaction->saved,
		    transaction->saved == 1 ? "file" : "files", transaction->plan->saved);
}

/* After a failure Git must work again, and the next attempt compares its files anew. */
static int roll_forward(struct transaction *transaction)
{
	int err = commit_all(transaction);

	if (err < 0)
		git_locks_release_all(transaction);
	return err < 0 ? err : conclude(transaction);
}

int transaction_run(struct project *project, struct plan *plan, bool *has_saved)
{
	scoped_transaction transaction = transaction_begin(project, plan);
	int err = stage_all(&transaction);

	if (err == 0)
		err = plan_enter(transaction.apply, &transaction.phase, PHASE_REMOVING);
	if (err < 0)
		transaction_fail(&transaction, err, "write in", project->site.sandbox_path);
	if (transaction.phase == PHASE_STAGING) {
		call_off(&transaction);
		return err;
	}
	if (err == 0)
		err = roll_forward(&transaction);
	else
		git_locks_release_all(&transaction);
	say_saved(&transaction);
	*has_saved = transaction.saved > 0;
	return err == -EAGAIN || err == -EPERM ? -EIO
					       : err; /* these say that nothing has changed */
}

static void say_problem(struct transaction *transaction)
{
	if (transaction->project->problem.text[0])
		say("%s", transaction->project->problem.text);
	transaction->project->problem.text[0] = '\0';
}

/* What the project's file system refuses is said, but must not keep the sandbox closed for good. */
static int give_up(struct transaction *transaction)
{
	const enum phase phase = transaction->phase;
	const char *name = transaction->project->site.sandbox_name;
	int err = 0;

	say_problem(transaction);
	git_locks_release_all(transaction);
	if (phase == PHASE_PLACING) {
		swap_settle_all(transaction);
		commit_give_times(transaction);
	}
	say_problem(transaction);
	if (phase == PHASE_FINISHING)
		err = commit_replace_layer(transaction);
	else if (phase != PHASE_STAGING)
		err = rollback_all(transaction);
	if (err < 0)
		return err;
	if (phase != PHASE_STAGING && phase != PHASE_FINISHING)
		commit_tidy(transaction);
	say_problem(transaction);
	say("gave up an interrupted %s of sandbox %s; nothing is lost, and 'cordon diff %s' shows "
	    "what is still to apply",
	    transaction_noun(transaction), name, name);
	return phase == PHASE_FINISHING ? conclude(transaction) : forget_plan(transaction);
}

/* Returns the path of one that is missing, or NULL. */
static const char *open_stages(struct transaction *transaction, int *err)
{
	const struct text_list *stages = &transaction->plan->stages;
	const char *missing = NULL;

	for (size_t i = 0; i < stages->count && *err == 0; i++) {
		const int result = walker_open_directory(&transaction->walker, stages->items[i],
							 &transaction->stages[i]);

		if (is_missing(result))
			missing = stages->items[i];
		else if (result < 0)
			*err = transaction_fail(transaction, result, "open", stages->items[i]);
	}
	return missing;
}

static int complete(struct transaction *transaction)
{
	const int err = transaction->phase == PHASE_PLACING ? swap_settle_all(transaction) : 0;

	return err < 0 ? err : roll_forward(transaction);
}

static int resume(struct transaction *transaction)
{
	const char *name = transaction->project->site.sandbox_name;
	const char *noun = transaction_noun(transaction);
	const bool had_begun = transaction->phase != PHASE_STAGING;
	int err = 0;
	const char *missing = open_stages(transaction, &err);

	if (err < 0)
		return err;
	/* The layer is as it was, so applying it again brings back what was staged. */
	if (missing && had_begun && transaction->phase != PHASE_FINISHING) {
		say("an %s of sandbox %s was interrupted, and '%s' has been removed since; see "
		    "'cordon diff %s' for what is still to apply",
		    noun, name, missing, name);
		git_locks_release_all(transaction);
		return forget_plan(transaction);
	}
	if (!had_begun)
		template_dir_remove_strays(transaction);
	if (transaction->phase > PHASE_FINISHING ||
	    (had_begun ? complete(transaction) : call_off(transaction)) < 0)
		return give_up(transaction);
	if (had_begun)
		say("completed an interrupted %s of sandbox %s", noun, name);
	else
		say("an %s of sandbox %s was interrupted before it changed anything", noun, name);
	return 0;
}

static int resume_plan(struct project *project, struct plan *plan, enum phase phase,
		       struct host_fd *apply)
{
	scoped_transaction transaction = transaction_begin(project, plan);

	transaction.phase = phase;
	transaction.apply = host_fd_move(apply);
	transaction.is_resumed = true;
	for_each_step(step, plan) {
		if (!plan->target) /* version 1 has stored no roles */
			check_find_role(project, &transaction.walker, step);
	}

	const int err = resume(&transaction);

	say_saved(&transaction);
	return err;
}

int transaction_recover(struct project *project)
{
	scoped_fd apply = HOST_FD_NONE;
	scoped_plan plan = {0};
	enum phase phase = PHASE_STAGING;
	int err = directory_open(project->sandbox, APPLY_DIRECTORY, &apply);

	if (err < 0)
		return err == -ENOENT ? 0 : err;
	err = plan_load(apply, &plan, &phase);
	if (err != -ENOENT)
		return err < 0 ? err : resume_plan(project, &plan, phase, &apply);
	err = directory_remove(project->sandbox, APPLY_DIRECTORY);
	if (err == 0)
		say("cleaned up after an interrupted apply of sandbox %s",
		    project->site.sandbox_name);
	return err;
}
