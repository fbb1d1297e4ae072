/*
 * The phases of an apply after the point of no return. Each may be run again from its start. Days
 * may pass before that, so whatever the host has changed since the plan is saved or left alone.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/progress.h"
#include "cli/say.h"
#include "layer/journal.h"
#include "writer/attributes.h"
#include "writer/git_locks.h"
#include "writer/ref_tables.h"
#include "writer/stamps.h"
#include "writer/swap.h"

enum {
	MOST_FALLBACKS = 10000
};

typedef int step_taker(struct transaction *transaction, const struct step *step);

struct pass {
	enum step_kind kind;
	step_taker *take;
	const char *verb;
	bool backwards; /* what is in a directory comes before it */
};

static int run_pass(struct transaction *transaction, const struct pass *pass)
{
	const struct plan *plan = transaction->plan;
	scoped_progress progress = progress_begin("applying", plan->count);

	walker_reset(&transaction->walker);
	for (size_t i = 0; i < plan->count; i++) {
		const struct step *step = &plan->items[pass->backwards ? plan->count - 1 - i : i];
		int err = step->kind == pass->kind ? pass->take(transaction, step) : 0;

		if (err < 0)
			return transaction_fail(transaction, err, pass->verb, step->path);
		progress_show(&progress, i);
	}
	return 0;
}

/* The host's set-group-id bit stays. */
static int set_directory_mode(struct transaction *transaction, const char *path, mode_t keep,
			      mode_t add)
{
	mode_t mode = walker_mode(&transaction->walker, path);
	mode_t wanted = (mode & (keep | S_IFMT | S_ISGID)) | add;

	if (!S_ISDIR(mode) || wanted == mode)
		return 0;

	int err = walker_set_mode(&transaction->walker, path, wanted & ALLPERMS);

	/* It is another's, which the plan has found writable, or the file system keeps no modes. */
	return is_unsupported(err) ? 0 : err;
}

static int open_up(struct transaction *transaction, const struct step *step)
{
	return step->mode ? set_directory_mode(transaction, step->path, ALLPERMS, S_IRWXU) : 0;
}

static int close_down(struct transaction *transaction, const struct step *step)
{
	const mode_t inherited = step->under_acl ? S_IRWXG | S_IRWXO : 0;

	return step->mode ? set_directory_mode(transaction, step->path, inherited,
					       step->mode & ~inherited)
			  : 0;
}

static int take(struct transaction *transaction, const struct step *step)
{
	const struct version_name name = staged_name(transaction->plan, step);
	int stage = transaction->stages[step->stage].raw;
	struct stat status;
	struct path_at at;

	if (!transaction_is_staged(transaction, step)) {
		int err = walker_find(&transaction->walker, step->path, &at);

		if (err == 0)
			err = (int)checked(renameat(at.directory.raw, at.name, stage, name.text));
		if (err < 0)
			return is_missing(err) ? 0 : err;
	} else {
		const int err = swap_finish_move(transaction, step,
						 transaction_at(transaction, step, name.text));

		if (err < 0)
			return err;
	}
	if (!step->mode || fstatat(stage, name.text, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode))
		return 0;

	int err = (int)checked(fchmodat(stage, name.text, step->mode & ACCESSPERMS, 0));

	return err == -EOPNOTSUPP || err == -ENOSYS ? 0 : err;
}

/* A plan of version 1 may have no stage to move a file to. */
static int unlink_name(struct transaction *transaction, const struct step *step)
{
	const bool is_directory = S_ISDIR(step->expected.mode);
	bool as_expected = true;
	struct path_at at;
	int err = is_directory ? 0 : transaction_expects(transaction, step, &as_expected);

	if (err == 0 && !as_expected)
		err = transaction_save(transaction, step, step->path);
	if (err == 0)
		err = walker_find(&transaction->walker, step->path, &at);
	return err != 0 ? err
			: (int)checked(unlinkat(at.directory.raw, at.name,
						is_directory ? AT_REMOVEDIR : 0));
}

static int remove_name(struct transaction *transaction, const struct step *step)
{
	const int err = S_ISDIR(step->expected.mode) || transaction->plan->grounds.count == 0
				? unlink_name(transaction, step)
				: swap_out(transaction, step);

	if (err != -ENOTEMPTY && err != -EISDIR)
		return is_missing(err) ? 0 : err;
	if (!step->git_dir)
		say("'%s' stays, since the host has put something there", step->path);
	return 0;
}

static int rename_staged(struct transaction *transaction, const struct step *step, const char *path)
{
	const struct version_name name = staged_name(transaction->plan, step);
	struct path_at at;
	int err = walker_make_way(&transaction->walker, path, &at);

	return err < 0 ? err
		       : rename_to_free_name(transaction_at(transaction, step, name.text), at);
}

static int make_directory(struct transaction *transaction, const struct step *step)
{
	struct path_at at;

	if (step->expected.mode)
		return 0;
	if (step->number && !walker_mode(&transaction->walker, step->path) &&
	    transaction_is_staged(transaction, step))
		return rename_staged(transaction, step, step->path);

	int err = walker_make_way(&transaction->walker, step->path, &at);

	if (err == 0)
		err = (int)checked(
			mkdirat(at.directory.raw, at.name,
				step->mode ? (step->mode & ACCESSPERMS) | S_IRWXU : ACCESSPERMS));
	return err == -EEXIST && S_ISDIR(walker_mode(&transaction->walker, step->path)) ? 0 : err;
}

static int put(struct transaction *transaction, const struct step *step)
{
	return transaction_is_staged(transaction, step) ? swap_in(transaction, step) : 0;
}

static int put_at_fallback(struct transaction *transaction, const struct step *step)
{
	for (unsigned i = 1; i < MOST_FALLBACKS; i++) {
		scoped_free char *path = i == 1 ? text_copy(step->fallback)
						: text_format("%s-%u", step->fallback, i);

		if (walker_mode(&transaction->walker, path))
			continue;
		say("'%s' has moved on the host; the sandbox's commits arrive as '%s'", step->path,
		    path);
		return rename_staged(transaction, step, path);
	}
	return -EEXIST;
}

static int lock_and_compare(struct transaction *transaction, const struct step *step, bool *out)
{
	struct path_at at;
	int err = step_puts(step) ? walker_make_way(&transaction->walker, step->path, &at) : 0;

	if (err == 0)
		err = git_locks_take(transaction, step);
	return err < 0 ? err : transaction_expects(transaction, step, out);
}

static int put_gits(struct transaction *transaction, const struct step *step)
{
	bool as_expected = false;

	if (ref_tables_is_rescue(transaction->plan, step))
		return ref_tables_rescue(transaction, step);
	if (!transaction_is_staged(transaction, step))
		return 0;

	int err = lock_and_compare(transaction, step, &as_expected);

	if (err == 0 && as_expected)
		err = swap_in(transaction, step);
	if (err != -ENOTDIR && err != -EISDIR && (err < 0 || as_expected))
		return err;
	if (step->fallback)
		return put_at_fallback(transaction, step);
	say("'%s' has changed on the host, and stays", step->path);
	return 0;
}

static int remove_gits(struct transaction *transaction, const struct step *step)
{
	bool as_expected = true;
	const int err = S_ISDIR(step->expected.mode)
				? 0
				: lock_and_compare(transaction, step, &as_expected);

	return err < 0 || !as_expected ? err : remove_name(transaction, step);
}

static int run_passes(struct transaction *transaction, const struct pass *passes, size_t count)
{
	int err = run_pass(transaction, &(struct pass){STEP_DIRECTORY, open_up, "open up", false});

	for (size_t i = 0; i < count && err == 0; i++)
		err = run_pass(transaction, &passes[i]);
	return err;
}

static int end_phase(struct transaction *transaction)
{
	int err = transaction->phase == PHASE_PLACING ? git_locks_release_all(transaction) : 0;

	if (err == 0)
		err = transaction_sync(transaction);
	if (err == 0)
		err = plan_enter(transaction->apply, &transaction->phase, transaction->phase + 1);
	return err < 0 ? transaction_fail(transaction, err, "write in",
					  transaction->project->site.sandbox_path)
		       : 0;
}

int commit_replace_layer(struct transaction *transaction)
{
	const struct project *project = transaction->project;

	if ((renameat(transaction->apply.raw, JOURNAL_NAME, project->sandbox.raw, JOURNAL_NAME) <
		     0 &&
	     errno != ENOENT) ||
	    fsync(project->sandbox.raw) < 0)
		return transaction_fail(transaction, last_error(), "write in",
					project->site.sandbox_path);
	return 0;
}

void commit_give_times(struct transaction *transaction)
{
	scoped_stamps stamps = {0};

	for_each_step(step, transaction->plan) {
		if (step->order.time && (transaction->phase == PHASE_FINISHING ||
					 !transaction_is_staged(transaction, step)))
			stamps_add(&stamps, step->path, step->order);
	}
	stamps_give(&stamps, &transaction->walker);
}

int commit_tidy(struct transaction *transaction)
{
	int err = run_passes(transaction, NULL, 0);

	if (err == 0)
		err = retire_all(transaction);
	if (err == 0)
		err = transaction_remove_stages(transaction);
	if (err == 0)
		err = run_pass(transaction,
			       &(struct pass){STEP_DIRECTORY, close_down, "set the mode of", true});
	return err < 0 ? err : transaction_sync(transaction);
}

static int finish(struct transaction *transaction)
{
	commit_give_times(transaction);

	int err = commit_tidy(transaction);

	return err < 0 ? err : commit_replace_layer(transaction);
}

int commit_all(struct transaction *transaction)
{
	static const struct pass removing[] = {
		{STEP_TAKE, take, "move", false},
		{STEP_REMOVE, remove_name, "remove", true},
	};
	static const struct pass placing[] = {
		{STEP_DIRECTORY, make_directory, "make", false},
		{STEP_PUT, put, "write", false},
		{STEP_PUT_GITS, put_gits, "write", false},
		{STEP_REMOVE_GITS, remove_gits, "remove", true},
	};
	int err = transaction->phase == PHASE_FINISHING ? 0 : git_locks_take_all(transaction);

	while (err == 0 && transaction->phase != PHASE_FINISHING) {
		err = transaction->phase == PHASE_REMOVING
			      ? run_passes(transaction, removing, ARRAY_LENGTH(removing))
			      : run_passes(transaction, placing, ARRAY_LENGTH(placing));
		if (err == 0)
			err = end_phase(transaction);
	}
	return err < 0 ? err : finish(transaction);
}
