/* The first phase of an apply: all that can fail for want of space or permission. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "cli/progress.h"
#include "policy/risk/git_roles.h"
#include "writer/attributes.h"
#include "writer/check.h"
#include "writer/copy.h"
#include "writer/git_locks.h"
#include "writer/history.h"
#include "writer/identity.h"
#include "writer/saved.h"
#include "writer/template_dir.h"

enum {
	/* A larger file that is only moved is not read, since moving it back loses nothing. */
	LARGEST_HASHED_MOVE = 16 << 20
};

struct stager {
	struct transaction *transaction;
	struct template_dir *template_dir;
	struct walker sources;
	struct id_map linked; /* link group -> the step that has staged it */
	struct id_map takes;  /* by number */
};

static volatile sig_atomic_t interrupted;

static void note_interruption(int signal)
{
	interrupted = signal;
}

/* These call the apply off while it is being staged, and afterwards wait for it to end. */
static void catch_signals(void)
{
	static const int polite[] = {SIGINT, SIGTERM, SIGHUP};
	const struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART};
	struct sigaction before;

	for (size_t i = 0; i < ARRAY_LENGTH(polite); i++) {
		if (sigaction(polite[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(polite[i], &action, NULL);
	}
}

static int check_interruption(struct transaction *transaction)
{
	return interrupted ? problem_set(&transaction->project->problem, -EINTR,
					 "interrupted; nothing was changed")
			   : 0;
}

static int make_stage(struct transaction *transaction, size_t index)
{
	const char *path = transaction->plan->stages.items[index];
	struct host_fd *stage = &transaction->stages[index];
	scoped_fd rules = HOST_FD_NONE;
	struct path_at at;
	int err = walker_find(&transaction->walker, path, &at);

	if (err == 0)
		err = (int)checked(mkdirat(at.directory.raw, at.name, 0700));
	if (err == 0)
		err = directory_open(at.directory, at.name, stage);
	/* So that neither `git add -A` nor `git clean -d` touches it after a crash. */
	if (err == 0)
		err = copy_text((struct path_at){*stage, ".gitignore"}, "*\n", &rules);
	return err < 0 ? transaction_fail(transaction, err, "make", path) : 0;
}

/* Returns whether it has become a further name of a file that is staged or that the host has. */
static bool link_if_shared(struct stager *stager, struct step *step, struct path_at at)
{
	const struct file_id key = {.inode = step->link_group};
	const struct step *first = step->link_group ? id_map_get(&stager->linked, key) : NULL;
	struct path_at existing;

	if (first)
		return linkat(stager->transaction->stages[first->stage].raw,
			      staged_name(stager->transaction->plan, first).text, at.directory.raw,
			      at.name, 0) == 0;
	if (step->link_group)
		id_map_put(&stager->linked, key, step);
	return step->twin && walker_find(&stager->sources, step->twin, &existing) == 0 &&
	       linkat(existing.directory.raw, existing.name, at.directory.raw, at.name, 0) == 0;
}

static int make_file(struct stager *stager, const struct step *step, struct path_at at)
{
	const struct inheritance inheritance = {step->model_file, &stager->transaction->walker,
						stager->template_dir->has_default_acl};
	scoped_fd file = HOST_FD_NONE;
	int err = copy_make(&stager->sources, &step->source, at, inheritance, &file);

	if (err < 0 || !host_fd_valid(file) || stager->transaction->plan->in_bulk)
		return err;
	return (int)checked(fsync(file.raw));
}

static int stage_file(struct stager *stager, struct step *step)
{
	const struct version_name name = staged_name(stager->transaction->plan, step);
	const struct host_fd stage = stager->transaction->stages[step->stage];

	if (link_if_shared(stager, step, (struct path_at){stage, name.text}))
		return 0;

	int err = template_dir_prepare(stager->template_dir, stager->transaction, step);

	if (err < 0 || !stager->template_dir->name)
		return err < 0 ? err : make_file(stager, step, (struct path_at){stage, name.text});

	scoped_free char *inside = path_join(stager->template_dir->name, name.text);

	err = make_file(stager, step, (struct path_at){stage, inside});
	return err < 0 ? err : (int)checked(renameat(stage.raw, inside, stage.raw, name.text));
}

/* `undo` compares the index with this copy, to tell whether it has only been refreshed. */
static int keep_new_index(struct stager *stager, const struct step *step)
{
	const struct transaction *transaction = stager->transaction;
	const struct plan *plan = transaction->plan;
	const struct version_name name = version_name(plan, step, VERSION_NEW);
	scoped_free char *staged = path_join(plan->stages.items[step->stage],
					     staged_name(transaction->plan, step).text);

	return copy_exactly(&stager->sources, staged, transaction_at(transaction, step, name.text),
			    !plan->in_bulk);
}

/* Notes what will be at the step's path, and checks it where cordon-review cannot change it. */
static int note_arrival(struct stager *stager, struct step *step)
{
	struct transaction *transaction = stager->transaction;
	const struct step *take =
		id_map_get(&stager->takes, (struct file_id){.inode = step->number});
	const struct version_name name = staged_name(transaction->plan, step);
	struct path_at at = transaction_at(transaction, step, name.text);
	int err = take ? walker_find(&stager->sources, take->path, &at) : 0;

	if (err < 0 || transaction->plan->undoes)
		return err;
	step->arrived = identity_at(at);
	if (take && take->mode)
		step->arrived.mode = take->mode;
	step->fingerprint = (step->role == ROLE_OBJECT && step->git_dir) ||
					    (take && step->arrived.size > LARGEST_HASHED_MOVE)
				    ? 0
				    : fingerprint_at(at);
	err = check_staged(transaction->project, &transaction->walker, step, at);
	return err == 0 && !take && step->kind == STEP_PUT_GITS && step->role == ROLE_INDEX
		       ? keep_new_index(stager, step)
		       : err;
}

/* rmdir(2) is the only safe way to remove it, so a copy has to hold its attributes for `undo`. */
static int keep_directory(struct transaction *transaction, const struct step *step)
{
	const struct version_name name = version_name(transaction->plan, step, VERSION_OLD);

	if (transaction->plan->undoes || attributes_are_plain(&transaction->walker, step->path))
		return 0;
	return template_dir_copy(transaction, step->path,
				 transaction_at(transaction, step, name.text));
}

/* The new place of a moved directory gets the attributes of the old. */
static int stage_directory(struct transaction *transaction, const struct step *step)
{
	const struct version_name name = staged_name(transaction->plan, step);

	return template_dir_copy(transaction, step->model_directory,
				 transaction_at(transaction, step, name.text));
}

static int stage_step(struct stager *stager, struct step *step)
{
	int err = step->saves ? transaction_save(stager->transaction, step, step->path) : 0;

	if (err < 0)
		return transaction_fail(stager->transaction, err, "save a copy of", step->path);
	if (step->kind == STEP_DIRECTORY)
		return step->number ? stage_directory(stager->transaction, step) : 0;
	if (!step_puts(step))
		return S_ISDIR(step->expected.mode) ? keep_directory(stager->transaction, step) : 0;
	if (step->source.mode)
		err = stage_file(stager, step);
	return err < 0 ? err : note_arrival(stager, step);
}

static int stage_files(struct transaction *transaction)
{
	struct plan *plan = transaction->plan;
	scoped_template_dir template_dir = {0};
	struct stager stager = {transaction, &template_dir, WALKER_NONE, {0}, {0}};
	scoped_progress progress = progress_begin("staging", plan->count);
	int err = 0;

	for_each_step(step, plan) {
		if (err == 0 && step->kind == STEP_TAKE)
			err = id_map_put(&stager.takes, (struct file_id){.inode = step->number},
					 step);
	}
	for (size_t i = 0; i < plan->count && err == 0; i++) {
		struct step *step = &plan->items[i];

		err = stage_step(&stager, step);
		if (err < 0)
			transaction_fail(transaction, err, "write", step->path);
		else
			err = check_interruption(transaction);
		progress_show(&progress, i);
	}
	walker_reset(&stager.sources);
	id_map_free(&stager.linked);
	id_map_free(&stager.takes);
	return err;
}

/* After staging, which may have given a file a further name. */
static void note_other_names(struct transaction *transaction)
{
	for_each_step(step, transaction->plan) {
		struct statx status;

		step->had_other_names =
			step->expected.mode && !S_ISDIR(step->expected.mode) &&
			walker_stat(&transaction->walker, step->path, &status) == 0 &&
			status.stx_nlink > 1;
	}
}

/* A moved file goes along with whatever has been done to it, and a log gives way. */
static bool must_be_unchanged(const struct plan *plan, const struct step *step)
{
	return git_locks_cover(plan, step) ||
	       (step->expected.mode && step->kind != STEP_TAKE && step->kind < STEP_PUT_GITS);
}

/* The operator may have saved a file, or made a commit, since the plan was made. */
static int check_host_again(struct transaction *transaction)
{
	walker_reset(&transaction->walker);
	for_each_step(step, transaction->plan) {
		bool as_expected = true;
		int err = must_be_unchanged(transaction->plan, step)
				  ? transaction_expects(transaction, step, &as_expected)
				  : 0;

		if (err < 0)
			return transaction_fail(transaction, err, "read", step->path);
		if (!as_expected)
			return problem_set(&transaction->project->problem, -EAGAIN,
					   "'%s' changed on the host during the %s; nothing was "
					   "changed",
					   step->path, transaction_noun(transaction));
	}
	return 0;
}

static int store_plan(struct transaction *transaction)
{
	struct host_fd sandbox = transaction->project->sandbox;
	int err = directory_make(sandbox, APPLY_DIRECTORY, &transaction->apply);

	if (err == 0)
		err = plan_store(transaction->plan, transaction->apply);
	return err < 0 ? err : (int)checked(fsync(sandbox.raw));
}

int stage_all(struct transaction *transaction)
{
	const struct plan *plan = transaction->plan;

	catch_signals();

	int err = store_plan(transaction);

	for (size_t i = 0; i < plan->stages.count && err == 0; i++)
		err = make_stage(transaction, i);
	/* So early, because an editor that notices the stage may run `git status`. */
	if (err == 0)
		err = git_locks_take_all(transaction);
	if (err == 0)
		err = stage_files(transaction);
	note_other_names(transaction);
	if (err == 0)
		err = transaction_take_journal(transaction->project, transaction->apply);
	if (err == 0 && plan->count > 0 && !plan->undoes)
		err = history_reserve(transaction->project, transaction->apply);
	if (err == 0)
		err = transaction_sync(transaction);
	if (err == 0 && transaction->saved > 0)
		err = saved_sync(plan->saved);
	if (err == 0)
		err = plan_store(plan, transaction->apply); /* now with what arrives */
	if (err == 0)
		err = check_host_again(transaction);
	return err < 0 ? err : check_interruption(transaction);
}
