/*
 * What becomes of the files that an apply has taken from their names. All go to `apply/`, which is
 * about to become an entry of the history. One that holds something that the plan knew nothing of,
 * or that a process may still write to, also goes to saved/, which is never pruned.
 *
 * A copy would miss later writes. So a file that is open for writing, and that cannot be moved to
 * the state directory's file system, stays on the project's.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "cli/say.h"
#include "writer/copy.h"
#include "writer/identity.h"
#include "writer/saved.h"
#include "writer/transaction.h"

struct retirement {
	struct transaction *transaction;
	bool keeps_history;
	bool made_copies;
	struct id_map names; /* of each file with several: the steps that hold one of them */
	size_t stayed;	     /* for want of room or of a right */
	int cause;
	char *kept; /* the directory in which the last of those stayed */
};

struct leaver {
	const struct step *step;
	struct path_at at; /* in the stage */
	const char *path;
};

static int stay_in_project(struct retirement *retirement, const struct leaver *leaver)
{
	struct transaction *transaction = retirement->transaction;
	scoped_fd directory = HOST_FD_NONE;
	scoped_fd rules = HOST_FD_NONE;
	struct path_at at;

	text_replace(&retirement->kept,
		     undo_kept_directory(transaction->plan->stages.items[leaver->step->stage]));

	int err = walker_find(&transaction->walker, retirement->kept, &at);

	if (err == 0)
		err = directory_make(at.directory, at.name, &directory);
	if (err < 0)
		return err;
	copy_text((struct path_at){directory, ".gitignore"}, "*\n", &rules);
	if (renameat(leaver->at.directory.raw, leaver->at.name, directory.raw, leaver->at.name) < 0)
		return last_error();
	return transaction->plan->in_bulk ? 0 : (int)checked(fsync(directory.raw));
}

static int stay_for(struct retirement *retirement, const struct leaver *leaver, int cause)
{
	retirement->stayed++;
	retirement->cause = cause;
	return stay_in_project(retirement, leaver);
}

static int copy_to_history(struct retirement *retirement, const struct leaver *leaver)
{
	struct transaction *transaction = retirement->transaction;
	const struct path_at place = {transaction->apply, leaver->at.name};

	if (!retirement->keeps_history)
		return 0;
	if (transaction->is_resumed)
		directory_remove(place.directory, place.name); /* a copy that may be unfinished */
	retirement->made_copies = true;

	const int err = copy_exactly(&transaction->walker, leaver->path, place,
				     !transaction->plan->in_bulk);

	return err < 0 ? stay_for(retirement, leaver, err) : 0;
}

static int move_to_history(struct retirement *retirement, const struct leaver *leaver)
{
	const struct path_at at = leaver->at;

	return retirement->keeps_history &&
			       renameat(at.directory.raw, at.name,
					retirement->transaction->apply.raw, at.name) < 0
		       ? copy_to_history(retirement, leaver)
		       : 0;
}

static int retire_open_file(struct retirement *retirement, const struct leaver *leaver)
{
	struct transaction *transaction = retirement->transaction;
	scoped_free char *label = project_label(transaction->project, leaver->step->path);
	const char *saved = transaction->plan->saved;

	if (saved_link(saved, leaver->path, label) > 0 && saved_sync(saved) == 0) {
		transaction->saved++;
		say("a program on the host has '%s' open for writing, and goes on writing to the "
		    "version in %s",
		    label, saved);
		return move_to_history(retirement, leaver);
	}

	/* The copy is for the operator who looks for the host's version in the usual place. */
	transaction_save(transaction, leaver->step, leaver->path);

	const int err = stay_in_project(retirement, leaver);

	if (err == 0)
		say("a program on the host has '%s' open for writing, and goes on writing to %s/%s",
		    label, retirement->kept, leaver->at.name);
	return err;
}

static bool is_foreseen(const struct retirement *retirement, const struct step *step,
			const struct identity *now)
{
	/* After an apply is given up, there is no history to hold what it has replaced. */
	if (retirement->transaction->phase != PHASE_FINISHING)
		return S_ISDIR(now->mode) && S_ISDIR(step->expected.mode);
	if (S_ISDIR(step->expected.mode))
		return S_ISDIR(now->mode);
	return step->old_value || identity_holds(&step->expected, now);
}

/* Whether it has a name that this apply has not taken. See other_names.h. */
static bool lives_on(const struct retirement *retirement, struct path_at at)
{
	struct statx status;

	if (stat_name(at.directory, at.name, &status) < 0 || S_ISDIR(status.stx_mode))
		return false;

	const size_t *held = id_map_get(&retirement->names, file_id_of(&status));

	return held && *held < status.stx_nlink;
}

static int retire_old(struct retirement *retirement, const struct leaver *leaver)
{
	const bool is_shared = lives_on(retirement, leaver->at);

	if (!is_shared && is_open_for_writing(leaver->at))
		return retire_open_file(retirement, leaver);

	/* Only now, since the last writer may have closed it a moment ago. */
	const struct identity last = identity_at(leaver->at);
	int err = 0;

	if (!last.mode)
		return 0;
	if (!is_foreseen(retirement, leaver->step, &last))
		err = S_ISDIR(last.mode) ? -EISDIR
					 : transaction_save(retirement->transaction, leaver->step,
							    leaver->path);
	if (err < 0)
		return stay_for(retirement, leaver, err);
	return is_shared ? copy_to_history(retirement, leaver)
			 : move_to_history(retirement, leaver);
}

static int retire_new(struct retirement *retirement, const struct leaver *leaver)
{
	return identity_at(leaver->at).mode ? move_to_history(retirement, leaver) : 0;
}

/* A moved file whose new name the host has taken meanwhile. */
static int retire_taken(struct retirement *retirement, const struct leaver *leaver)
{
	const int err = transaction_save(retirement->transaction, leaver->step, leaver->path);

	return err < 0 ? stay_for(retirement, leaver, err) : 0;
}

static int retire(struct retirement *retirement, const struct step *step, const char *name,
		  int (*how)(struct retirement *, const struct leaver *))
{
	struct transaction *transaction = retirement->transaction;
	scoped_free char *path = path_join(transaction->plan->stages.items[step->stage], name);

	return how(retirement,
		   &(struct leaver){step, transaction_at(transaction, step, name), path});
}

static bool has_stage(const struct transaction *transaction, const struct step *step)
{
	return step->kind != STEP_DIRECTORY && step->stage < transaction->plan->stages.count &&
	       host_fd_valid(transaction->stages[step->stage]);
}

/* `counts` has room for a number for each step. */
static void count_names(struct retirement *retirement, size_t *counts)
{
	const struct transaction *transaction = retirement->transaction;

	for_each_step(step, transaction->plan) {
		const struct version_name name = version_name(transaction->plan, step, VERSION_OLD);
		struct statx status;

		if (!step->had_other_names || !has_stage(transaction, step) ||
		    stat_name(transaction->stages[step->stage], name.text, &status) < 0)
			continue;

		size_t *count = id_map_get(&retirement->names, file_id_of(&status));

		if (!count &&
		    id_map_put(&retirement->names, file_id_of(&status), count = counts++) < 0)
			must_have(NULL);
		++*count;
	}
}

static int retire_step(struct retirement *retirement, const struct step *step)
{
	const struct transaction *transaction = retirement->transaction;
	const struct plan *plan = transaction->plan;

	if (!has_stage(transaction, step))
		return 0;
	if (step->kind == STEP_TAKE)
		return transaction->phase == PHASE_FINISHING
			       ? retire(retirement, step, staged_name(transaction->plan, step).text,
					retire_taken)
			       : 0;

	const int err =
		retire(retirement, step, version_name(plan, step, VERSION_OLD).text, retire_old);

	return err < 0 || step->kind != STEP_PUT_GITS
		       ? err
		       : retire(retirement, step, version_name(plan, step, VERSION_NEW).text,
				retire_new);
}

static int retire_steps(struct retirement *retirement)
{
	struct transaction *transaction = retirement->transaction;

	for_each_step(step, transaction->plan) {
		const int err = retire_step(retirement, step);

		if (err < 0)
			return transaction_fail(transaction, err, "keep the host's version of",
						step->path);
	}
	if (retirement->stayed > 0)
		say("cannot move the host's version of %zu file%s to the state directory: %s; kept "
		    "in %s",
		    retirement->stayed, retirement->stayed == 1 ? "" : "s",
		    strerror(-retirement->cause), retirement->kept);

	const int raw = transaction->apply.raw;
	const int err = (int)checked(
		retirement->made_copies && transaction->plan->in_bulk ? syncfs(raw) : fsync(raw));

	return err < 0 ? transaction_fail(transaction, err, "sync",
					  transaction->project->site.sandbox_path)
		       : 0;
}

int retire_all(struct transaction *transaction)
{
	const struct plan *plan = transaction->plan;
	struct retirement retirement = {
		.transaction = transaction,
		.keeps_history =
			transaction->phase == PHASE_FINISHING && plan->target && !plan->undoes,
	};
	scoped_free size_t *counts = must_have(calloc(plan->count + 1, sizeof(size_t)));

	count_names(&retirement, counts);

	const int err = retire_steps(&retirement);

	id_map_free(&retirement.names);
	free(retirement.kept);
	return err;
}
