/*
 * Each of our locks holds the name of the plan's first stage. That is how a recovery tells them
 * from those of a Git command that has started since.
 */
#include "writer/git_locks.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "base/path.h"
#include "policy/risk/git_roles.h"
#include "writer/copy.h"
#include "writer/identity.h"

#define MODEL_NAME "lock"

enum {
	PATIENCE_MS = 2000,
	RETRY_MS = 2,
};

bool git_locks_cover(const struct plan *plan, const struct step *step)
{
	if (!step->git_dir || step->kind == STEP_DIRECTORY || S_ISDIR(step->expected.mode) ||
	    step->stage >= plan->stages.count)
		return false;

	const char *name = path_relative(step->path, step->git_dir);

	if (text_starts(name, "reftable/"))
		return text_equal(name, "reftable/tables.list");
	return step->role == ROLE_REF || step->role == ROLE_HEAD || step->role == ROLE_INDEX ||
	       text_equal(name, "config") || text_equal(name, "shallow");
}

static const char *signature(const struct transaction *transaction)
{
	return basename(transaction->plan->stages.items[0]);
}

static bool is_ours(struct transaction *transaction, const char *lock)
{
	scoped_free char *text = NULL;

	return walker_read_file(&transaction->walker, lock, NAME_MAX, &text) >= 0 &&
	       text_equal(text, signature(transaction));
}

static int write_signed(struct transaction *transaction, struct path_at at)
{
	scoped_fd file = HOST_FD_NONE;
	int err = copy_text(at, signature(transaction), &file);

	if (err == 0)
		err = (int)checked(fsync(file.raw));
	if (err < 0 && host_fd_valid(file))
		unlinkat(at.directory.raw, at.name, 0);
	return err;
}

/* As a link it appears with its content, so that no kill can leave one that is not signed. */
static int try_lock(struct transaction *transaction, const struct step *step, struct path_at at)
{
	const struct path_at model = transaction_at(transaction, step, MODEL_NAME);

	/* A kill may have left the model empty. */
	if (identity_at(model).size == 0) {
		unlinkat(model.directory.raw, model.name, 0);

		const int err = write_signed(transaction, model);

		if (err < 0)
			return err;
	}
	if (linkat(model.directory.raw, model.name, at.directory.raw, at.name, 0) == 0)
		return 0;
	return errno == EEXIST ? -EEXIST : write_signed(transaction, at);
}

/* A ref whose directory is still to be made is locked when it is placed. */
int git_locks_take(struct transaction *transaction, const struct step *step)
{
	if (!git_locks_cover(transaction->plan, step))
		return 0;

	scoped_free char *lock = text_format("%s.lock", step->path);
	const int64_t deadline = monotonic_ms() + PATIENCE_MS;

	while (!is_ours(transaction, lock)) {
		struct path_at at;
		int err = walker_find(&transaction->walker, lock, &at);

		if (err == 0)
			err = try_lock(transaction, step, at);
		if (err != -EEXIST)
			return is_missing(err) ? 0 : err;
		if (monotonic_ms() >= deadline)
			return problem_set(
				&transaction->project->problem, -EAGAIN,
				"'%s' exists, so a Git command is running; try again when "
				"that has ended, or remove the file if it has crashed",
				lock);
		poll(NULL, 0, RETRY_MS);
	}
	return 0;
}

int git_locks_take_all(struct transaction *transaction)
{
	for_each_step(step, transaction->plan) {
		const int err = git_locks_take(transaction, step);

		if (err < 0)
			return transaction_fail(transaction, err, "lock", step->path);
	}
	return 0;
}

/* The removal must outlast a power cut, since the plan that names the lock is about to go. */
static int release(struct transaction *transaction, const char *lock)
{
	scoped_fd directory = HOST_FD_NONE;
	struct path_at at;

	if (!is_ours(transaction, lock) || walker_find(&transaction->walker, lock, &at) < 0)
		return 0;
	if (unlinkat(at.directory.raw, at.name, 0) < 0)
		return last_error();
	if (transaction->plan->in_bulk && transaction->phase == PHASE_PLACING)
		return 0;

	const int err = host_fd_open_at(at.directory, ".", O_RDONLY | O_DIRECTORY, &directory);

	return err < 0 ? err : (int)checked(fsync(directory.raw));
}

int git_locks_release_all(struct transaction *transaction)
{
	int result = 0;

	for_each_step(step, transaction->plan) {
		if (!git_locks_cover(transaction->plan, step))
			continue;

		scoped_free char *lock = text_format("%s.lock", step->path);
		const int err = release(transaction, lock);

		if (err < 0)
			result = transaction_fail(transaction, err, "remove", lock);
	}
	return result;
}
