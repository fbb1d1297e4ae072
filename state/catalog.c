#include "state/catalog.h"

#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "cli/name.h"
#include "cli/say.h"
#include "cli/suggest.h"
#include "layer/layer.h"
#include "layer/recovery.h"
#include "state/choose.h"
#include "state/damage.h"
#include "state/home.h"
#include "state/pause_client.h"
#include "state/reserve.h"
#include "state/retarget.h"
#include "state/worktree.h"

int catalog_open_state(struct state *out, struct problem *problem)
{
	scoped_account account = {0};

	account_find(&account);
	return state_open_to_look(&account, out, problem);
}

/* A transient sandbox exists only while it runs. */
static int open_named(const struct state *state, const char *name, struct sandbox *out)
{
	int err = sandbox_open(state, false, name, out);

	if (err != -ENOENT)
		return err;
	err = sandbox_open(state, true, name, out);
	return err == 0 && !out->running ? -ENOENT : err;
}

static bool is_real(const struct sandbox *sandbox)
{
	return sandbox->running || !sandbox_is_unused(sandbox);
}

void catalog_list(const struct state *state, struct text_list *names)
{
	scoped_list found = {0};

	state_list(state, STATE_KEPT, &found);
	state_list(state, STATE_TRANSIENT, &found);
	for (size_t i = 0; i < found.count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;

		if (open_named(state, found.items[i], &sandbox) == 0 && is_real(&sandbox))
			text_list_add(names, text_copy(found.items[i]));
	}
}

int catalog_peek(const struct state *state, const char *name, struct sandbox *out)
{
	const int err = open_named(state, name, out);

	if (err < 0)
		return err;
	return is_real(out) ? catalog_read_info(out) : -ENOENT;
}

static int refuse_unknown(const struct state *state, const char *name, struct problem *problem)
{
	struct suggestion suggestion = {.typed = name};
	scoped_list names = {0};

	catalog_list(state, &names);
	for (size_t i = 0; i < names.count; i++)
		suggestion_offer(&suggestion, names.items[i]);
	if (suggestion.best)
		return problem_set(problem, -ENOENT, "there is no sandbox '%s'; did you mean %s?",
				   name, suggestion.best);
	return problem_set(problem, -ENOENT, "there is no sandbox '%s'; see 'cordon ls'", name);
}

int catalog_explain(const struct sandbox *sandbox, int err, struct problem *problem)
{
	const char *name = sandbox->name;

	switch (-err) {
	case EBUSY:
		return problem_set(problem, err,
				   "sandbox %s is in use: it is still running; wait for it to end",
				   name);
	case EAGAIN:
		return problem_set(problem, err,
				   "sandbox %s is in use by another cordon command; try again when "
				   "that has ended",
				   name);
	case ENODATA:
		return problem_set(problem, err,
				   "sandbox %s runs with --rm, and keeps no record of its changes; "
				   "start it without --rm",
				   name);
	case ECANCELED:
		return problem_set(problem, err,
				   "sandbox %s is left as it is in %s until its interrupted apply "
				   "can be completed",
				   name, sandbox->path);
	case EXDEV:
		return problem_set(problem, err,
				   "sandbox %s is damaged: its info and its journal have different "
				   "targets; name the right one with 'cordon retarget %s DIR'",
				   name, name);
	case EPROTONOSUPPORT:
		return problem_set(
			problem, err,
			"sandbox %s was written by a newer cordon, and is left as it is; "
			"upgrade cordon",
			name);
	case EBADMSG:
		return problem_set(
			problem, err,
			"sandbox %s is damaged, and is left as it is in %s; 'cordon diff %s' "
			"shows what can be rescued, and 'cordon discard %s' removes it",
			name, sandbox->path, name, name);
	default:
		return problem_set(problem, err, "cannot use sandbox %s in %s: %s", name,
				   sandbox->path, strerror(-err));
	}
}

int catalog_read_info(struct sandbox *sandbox)
{
	int err = info_read(sandbox->directory, &sandbox->info);

	if (err != -ENOENT && err != -EBADMSG)
		return err;
	/* A run that is just starting has no info yet. */
	return sandbox->running || directory_is_in_use(sandbox->directory)
		       ? -EBADMSG
		       : damage_rebuild_info(sandbox);
}

void catalog_say_losses(const struct sandbox *sandbox)
{
	scoped_layer layer = NULL;

	if (recovery_interruption(sandbox->directory) != INTERRUPTION_NONE &&
	    layer_open_live(sandbox->directory, NULL, &layer) == 0 && layer->is_recovered)
		say("the last changes in sandbox %s had not reached the disk when the system went "
		    "down, and are left out",
		    sandbox->name);
}

static int take(struct sandbox *sandbox, enum catalog_access access)
{
	int err = access == CATALOG_CHANGE ? sandbox_lock_or_pause(sandbox)
		  : access != CATALOG_LOOK ? sandbox_lock(sandbox, true)
					   : 0;

	if (err < 0)
		return err;
	if (access == CATALOG_REMOVE) {
		catalog_read_info(sandbox);
		return 0;
	}
	return is_real(sandbox) ? catalog_read_info(sandbox) : -ENOENT;
}

/* The host may have removed or rearranged the worktree since the run. */
static int check_repository(const struct sandbox *sandbox, struct problem *problem)
{
	const struct info *info = &sandbox->info;

	if (!info->repository)
		return 0;

	scoped_worktree_link link = {0};

	if (worktree_find(info->target, &link) && text_equal(link.repository, info->repository) &&
	    worktree_link_counts(&link, info->target, &info->shown))
		return 0;
	scoped_free char *advice = retarget_advise(sandbox);

	return problem_set(
		problem, -EXDEV,
		"'%s' is no longer a worktree of '%s'; try 'git worktree repair' there, or "
		"take the files of sandbox %s with 'cordon export'; %s",
		info->target, info->repository, sandbox->name, advice);
}

/* A look takes the lock only for this, and does without if it cannot be had. */
static int follow_target(const struct state *state, struct sandbox *sandbox,
			 enum catalog_access access, struct problem *problem)
{
	scoped_free char *here = getcwd(NULL, 0);
	scoped_free char *moved = retarget_find_moved(&sandbox->info, here);
	const bool locks = access == CATALOG_LOOK;

	if (!moved || sandbox->running || state->is_read_only ||
	    (locks && sandbox_lock(sandbox, true) < 0))
		return 0;

	struct problem failure = {0};
	const int err = retarget_follow(state, sandbox, here, locks ? &failure : problem);

	if (locks)
		sandbox_unlock(sandbox);
	if (locks && err < 0)
		say("%s", failure.text);
	return locks ? 0 : err;
}

static int prepare_change(const struct state *state, struct sandbox *sandbox,
			  struct problem *problem)
{
	reserve_make_room(state);
	if (sandbox->running)
		return 0;

	const int err = damage_repair(sandbox);

	return err < 0 ? catalog_explain(sandbox, err, problem)
		       : home_save(state, sandbox, problem);
}

static int refuse_read_only(const struct state *state, const char *name, struct problem *problem)
{
	return problem_set(
		problem, -EROFS,
		"cannot change sandbox %s: '%s' is read-only; take the work with 'cordon "
		"diff' or 'cordon export', or set CORDON_STATE_DIR to a writable copy",
		name, state->path);
}

int catalog_open(const struct state *state, const char *name, enum catalog_access access,
		 struct sandbox *out, struct problem *problem)
{
	scoped_free char *chosen = text_copy_optional(name);
	int err = name ? 0 : choose_only(state, &chosen, problem);

	if (err < 0)
		return err;
	err = name_is_valid(chosen) ? open_named(state, chosen, out) : -ENOENT;
	if (err == 0 && state->is_read_only && access != CATALOG_LOOK)
		return refuse_read_only(state, chosen, problem);
	if (err == 0)
		err = take(out, access);
	if (err == -ENOENT)
		return refuse_unknown(state, chosen, problem);
	if (err < 0)
		return catalog_explain(out, err, problem);
	if (access == CATALOG_REMOVE)
		return 0;
	if (!out->running)
		catalog_say_losses(out);
	err = access == CATALOG_LOOK ? 0 : prepare_change(state, out, problem);
	if (err == 0 && access != CATALOG_MOVE)
		err = follow_target(state, out, access, problem);
	return err == 0 && access == CATALOG_CHANGE ? check_repository(out, problem) : err;
}

int catalog_remove_leftover(const struct state *state, struct sandbox *sandbox)
{
	struct problem problem = {0};

	info_read(sandbox->directory, &sandbox->info);
	if (home_save(state, sandbox, &problem) < 0)
		return sandbox_keep(sandbox);
	return sandbox_remove(sandbox);
}

void catalog_remove_leftovers(const struct state *state)
{
	scoped_list names = {0};

	state_list(state, STATE_TRANSIENT, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;

		if (sandbox_open(state, true, names.items[i], &sandbox) == 0 &&
		    sandbox_lock(&sandbox, false) == 0)
			catalog_remove_leftover(state, &sandbox);
	}
}

void catalog_remove_unused(const struct state *state)
{
	scoped_list names = {0};

	state_list(state, STATE_KEPT, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;

		if (sandbox_open(state, false, names.items[i], &sandbox) == 0 &&
		    !is_real(&sandbox) && sandbox_lock(&sandbox, false) == 0 && !is_real(&sandbox))
			sandbox_remove(&sandbox);
	}
}
