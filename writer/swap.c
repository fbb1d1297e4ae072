/*
 * The staged file `N` is exchanged with the host's under a second name, `old-I`. While both names
 * lead to one file, the exchange has not happened; once they differ, it has. Unlike a remembered
 * inode number, that test holds after the file system has been mounted again.
 *
 * Where there is no exchange, the host's file is renamed to `aside-I` first, and its name is
 * free for a moment.
 */
#include "writer/swap.h"

#include <stdio.h>
#include <unistd.h>

#include "writer/attributes.h"
#include "writer/copy.h"
#include "writer/identity.h"

enum {
	MOST_ATTEMPTS = 100 /* against a host that makes and removes the name meanwhile */
};

struct names {
	struct version_name staged;
	struct version_name old;
	struct version_name aside;
};

static struct names names_of(const struct transaction *transaction, const struct step *step)
{
	const struct plan *plan = transaction->plan;

	return (struct names){staged_name(plan, step), version_name(plan, step, VERSION_OLD),
			      version_name(plan, step, VERSION_ASIDE)};
}

static int move(struct path_at from, struct path_at to, unsigned flags)
{
	return (int)checked(
		renameat2(from.directory.raw, from.name, to.directory.raw, to.name, flags));
}

static int make_link(struct path_at from, struct path_at to)
{
	return (int)checked(linkat(from.directory.raw, from.name, to.directory.raw, to.name, 0));
}

static int remove_file(struct path_at at)
{
	return (int)checked(unlinkat(at.directory.raw, at.name, 0));
}

static bool is_lacking(int err)
{
	return err == -EINVAL || err == -EMLINK || is_unsupported(err);
}

int rename_to_free_name(struct path_at from, struct path_at to)
{
	int err = move(from, to, RENAME_NOREPLACE);

	if (!is_lacking(err))
		return err;
	err = make_link(from, to);
	if (!is_lacking(err))
		return err < 0 ? err : remove_file(from);
	return identity_at(to).mode ? -EEXIST : move(from, to, 0);
}

static int exchange(struct path_at staged, struct path_at old, struct path_at at)
{
	int err = make_link(staged, old);

	if (err < 0)
		return err;
	err = move(old, at, RENAME_EXCHANGE);

	const int removal = remove_file(err < 0 ? old : staged);

	return removal < 0 ? removal : err;
}

/* If a file is aside already, the host has made the name anew since, and both are kept. */
static int set_aside(struct transaction *transaction, const struct step *step, const char *aside)
{
	const struct path_at place = transaction_at(transaction, step, aside);
	scoped_free char *earlier =
		text_format("%s/%s", transaction->plan->stages.items[step->stage], aside);
	struct path_at at;
	int err = transaction_save(transaction, step, earlier);

	if (err == 0)
		err = walker_find(&transaction->walker, step->path, &at);
	return err < 0 ? err : move(at, place, 0);
}

/* -EAGAIN asks for another attempt. */
static int try_swap(struct transaction *transaction, const struct step *step,
		    const struct names *names)
{
	const struct path_at staged = transaction_at(transaction, step, names->staged.text);
	struct path_at at;
	int err = walker_make_way(&transaction->walker, step->path, &at);

	if (err == 0)
		err = rename_to_free_name(staged, at);
	if (err != -EEXIST)
		return err;
	if (S_ISDIR(identity_at(at).mode))
		return -EISDIR;
	err = exchange(staged, transaction_at(transaction, step, names->old.text), at);
	if (!is_lacking(err))
		return err == -ENOENT ? -EAGAIN : err;
	err = set_aside(transaction, step, names->aside.text);
	return err == 0 || err == -ENOENT ? -EAGAIN : err;
}

static int keep_aside(struct transaction *transaction, const struct step *step,
		      const struct names *names)
{
	const struct path_at aside = transaction_at(transaction, step, names->aside.text);

	return identity_at(aside).mode
		       ? move(aside, transaction_at(transaction, step, names->old.text), 0)
		       : 0;
}

int swap_in(struct transaction *transaction, const struct step *step)
{
	const struct names names = names_of(transaction, step);
	int attempts = 0;
	int err;

	do
		err = try_swap(transaction, step, &names);
	while (err == -EAGAIN && ++attempts < MOST_ATTEMPTS);
	return err < 0 || attempts == 0 ? err : keep_aside(transaction, step, &names);
}

/* For a file in a subvolume that is being removed, from which nothing can be renamed. */
static int copy_out(struct transaction *transaction, const struct step *step,
		    const struct names *names)
{
	const struct path_at aside = transaction_at(transaction, step, names->aside.text);
	struct path_at at;

	remove_file(aside);

	int err = copy_exactly(&transaction->walker, step->path, aside, true);

	if (err == 0)
		err = keep_aside(transaction, step, names);
	if (err == 0)
		err = walker_find(&transaction->walker, step->path, &at);
	return err < 0 ? err : remove_file(at);
}

static bool is_same_file(struct path_at left, struct path_at right)
{
	const struct identity first = identity_at(left);
	const struct identity second = identity_at(right);

	return first.mode && identity_holds(&first, &second);
}

int swap_finish_move(struct transaction *transaction, const struct step *step, struct path_at moved)
{
	struct path_at at;

	return transaction->is_resumed && walker_find(&transaction->walker, step->path, &at) == 0 &&
			       is_same_file(moved, at)
		       ? remove_file(at)
		       : 0;
}

int swap_out(struct transaction *transaction, const struct step *step)
{
	const struct names names = names_of(transaction, step);
	const struct path_at old = transaction_at(transaction, step, names.old.text);
	struct path_at at;

	/* The step was taken before, so any other file at the name is new. */
	if (transaction->is_resumed && identity_at(old).mode)
		return swap_finish_move(transaction, step, old);

	int err = walker_find(&transaction->walker, step->path, &at);

	if (err == 0)
		err = S_ISDIR(identity_at(at).mode) ? -EISDIR : move(at, old, 0);
	return err == -EXDEV ? copy_out(transaction, step, &names) : err;
}

static int settle(struct transaction *transaction, const struct step *step)
{
	const struct names names = names_of(transaction, step);
	const struct path_at staged = transaction_at(transaction, step, names.staged.text);
	const struct path_at old = transaction_at(transaction, step, names.old.text);
	const struct path_at aside = transaction_at(transaction, step, names.aside.text);
	struct path_at at;

	if (!identity_at(staged).mode)
		return keep_aside(transaction, step, &names);
	if (identity_at(old).mode)
		return remove_file(is_same_file(staged, old) ? old : staged);

	const bool has_way = walker_find(&transaction->walker, step->path, &at) == 0;

	if (has_way && is_same_file(staged, at)) {
		const int err = remove_file(staged);

		return err < 0 ? err : keep_aside(transaction, step, &names);
	}
	if (!identity_at(aside).mode || (has_way && rename_to_free_name(aside, at) == 0))
		return 0;

	scoped_free char *path = text_format("%s/%s", transaction->plan->stages.items[step->stage],
					     names.aside.text);
	const int err = transaction_save(transaction, step, path);

	return err < 0 ? err : remove_file(aside);
}

int swap_settle_all(struct transaction *transaction)
{
	for_each_step(step, transaction->plan) {
		const int err = step_puts(step) ? settle(transaction, step) : 0;

		if (err < 0)
			return transaction_fail(transaction, err, "write", step->path);
	}
	return 0;
}
