/* The first phase of an apply: all that can fail for want of space or permission. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/number.h"
#include "base/path.h"
#include "cli/progress.h"
#include "layer/save.h"
#include "review/attributes.h"
#include "review/content.h"
#include "review/saved.h"
#include "review/template_dir.h"
#include "review/transaction.h"

struct stager {
	struct transaction *transaction;
	struct review *review;
	struct template_dir *template_dir;
	struct id_map linked; /* node id -> the step that has staged it */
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
	signal(SIGPIPE, SIG_IGN);
}

static int check_interruption(struct transaction *transaction)
{
	return interrupted ? problem_set(transaction->problem, -EINTR,
					 "interrupted; nothing was changed")
			   : 0;
}

static int write_text(struct path_at at, const char *text, struct host_fd *out)
{
	scoped_free char *line = text_format("%s\n", text);
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	int err = host_fd_adopt(openat(at.directory.raw, at.name, flags, DEFFILEMODE), out);

	return err < 0 ? err : host_fd_write_all(*out, line, strlen(line));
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
		err = write_text((struct path_at){*stage, ".gitignore"}, "*", &rules);
	return err < 0 ? transaction_fail(transaction, err, "make", path) : 0;
}

/* Returns whether it has become a further name of a file that is staged or that the host has. */
static bool link_if_shared(struct stager *stager, struct step *step, struct path_at at)
{
	const struct layer_node *node = step->delta->guest.node;

	if (!node || node->names < 2)
		return false;

	const struct file_id key = {.inode = node->id};
	const struct step *first = id_map_get(&stager->linked, key);
	const char *twin = id_map_get(&stager->review->twins, key);
	struct path_at existing;

	if (first)
		return linkat(stager->transaction->stages[first->stage].raw,
			      decimal(first->number).text, at.directory.raw, at.name, 0) == 0;
	id_map_put(&stager->linked, key, step);
	return twin && walker_find(&stager->review->merged.walker, twin, &existing) == 0 &&
	       linkat(existing.directory.raw, existing.name, at.directory.raw, at.name, 0) == 0;
}

/* A moved file keeps the attributes that it had, and any other gets those of the one it replaces.
 */
static const char *model_file(const struct step *step)
{
	const struct delta *from = step->delta ? step->delta->from : NULL;

	if (from && S_ISREG(from->host.mode))
		return from->path;
	return S_ISREG(step->expected.mode) ? step->path : NULL;
}

static int make_file(struct stager *stager, const struct step *step, struct path_at at)
{
	const struct inheritance inheritance = {model_file(step),
						stager->template_dir->has_default_acl};
	struct merged_tree *merged = &stager->review->merged;
	scoped_fd file = HOST_FD_NONE;
	int err = step->delta ? content_copy(merged, &step->delta->guest, at, inheritance, &file)
			      : write_text(at, step->text, &file);

	if (err == 0 && !step->delta && inheritance.model)
		err = attributes_copy(&merged->walker, inheritance.model, file);
	if (err < 0 || !host_fd_valid(file) || stager->transaction->plan->in_bulk)
		return err;
	return (int)checked(fsync(file.raw));
}

static int stage_file(struct stager *stager, struct step *step)
{
	const struct decimal name = decimal(step->number);
	const struct host_fd stage = stager->transaction->stages[step->stage];

	if (step->delta && link_if_shared(stager, step, (struct path_at){stage, name.text}))
		return 0;

	int err = template_dir_prepare(stager->template_dir, stager->transaction, step);

	if (err < 0 || !stager->template_dir->name)
		return err < 0 ? err : make_file(stager, step, (struct path_at){stage, name.text});

	scoped_free char *inside = path_join(stager->template_dir->name, name.text);

	err = make_file(stager, step, (struct path_at){stage, inside});
	return err < 0 ? err : (int)checked(renameat(stage.raw, inside, stage.raw, name.text));
}

static int stage_step(struct stager *stager, struct step *step)
{
	if (step->kind == STEP_DIRECTORY)
		return step->number ? template_dir_stage_directory(stager->transaction, step) : 0;
	return step->delta || step->text ? stage_file(stager, step) : 0;
}

static int stage_files(struct transaction *transaction, struct review *review)
{
	struct plan *plan = transaction->plan;
	scoped_template_dir template_dir = {0};
	struct stager stager = {
		transaction, review, &template_dir, {.seed = review->merged.layer->seed}};
	scoped_progress progress = progress_begin("staging", plan->count);
	int err = 0;

	for (size_t i = 0; i < plan->stages.count && err == 0; i++)
		err = make_stage(transaction, i);
	for (size_t i = 0; i < plan->count && err == 0; i++) {
		struct step *step = &plan->steps[i];

		err = stage_step(&stager, step);
		if (err < 0)
			transaction_fail(transaction, err, "write", step->path);
		else
			err = check_interruption(transaction);
		progress_show(&progress, i);
	}
	id_map_free(&stager.linked);
	return err;
}

static int save_overwritten(struct transaction *transaction, struct review *review)
{
	const char *saved = transaction->plan->saved;

	for_each_delta(delta, review) {
		int result = delta->saves ? saved_add(saved, delta->path, delta->label) : 0;

		if (result < 0)
			return transaction_fail(transaction, result, "save a copy of", delta->path);
		transaction->saved += (size_t)result;
	}

	int err = transaction->saved > 0 ? saved_sync(saved) : 0;

	return err < 0 ? transaction_fail(transaction, err, "sync", saved) : 0;
}

/* Staging takes time, in which the operator may have saved a file. */
static int check_host_again(struct transaction *transaction)
{
	for_each_step(step, transaction->plan) {
		bool as_expected = true;
		int err = step->expected.mode && step->kind != STEP_PUT_GITS
				  ? transaction_expects(transaction, step, &as_expected)
				  : 0;

		if (err < 0)
			return transaction_fail(transaction, err, "read", step->path);
		if (!as_expected)
			return problem_set(transaction->problem, -EAGAIN,
					   "'%s' changed on the host during the apply; nothing was "
					   "changed",
					   step->path);
	}
	return 0;
}

static int store_plan(struct transaction *transaction)
{
	struct host_fd sandbox = transaction->sandbox->directory;
	int err = directory_make(sandbox, APPLY_DIRECTORY, &transaction->apply);

	if (err == 0)
		err = plan_store(transaction->plan, transaction->apply);
	return err < 0 ? err : (int)checked(fsync(sandbox.raw));
}

int stage_all(struct transaction *transaction, struct review *review)
{
	catch_signals();

	int err = store_plan(transaction);

	if (err == 0)
		err = stage_files(transaction, review);
	if (err == 0)
		err = save_overwritten(transaction, review);
	if (err == 0)
		err = remainder_build(review);
	if (err == 0)
		err = layer_save(review->merged.layer, transaction->apply);
	if (err == 0)
		err = transaction_sync(transaction);
	if (err == 0)
		err = check_host_again(transaction);
	return err < 0 ? err : check_interruption(transaction);
}
