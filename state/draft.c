#include "state/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/directory.h"
#include "base/path.h"
#include "layer/layer.h"
#include "layer/save.h"
#include "state/catalog.h"
#include "state/home.h"
#include "state/home_merge.h"
#include "state/naming.h"
#include "state/pause_client.h"
#include "state/review_client.h"

#define DRAFT_NAME "draft"

enum {
	/* Any number of runs may be taking their turns at one origin. */
	PATIENCE_MS = 60000
};

int draft_create(const struct state *state, struct draft *out, struct problem *problem)
{
	int err = sandbox_create(state, true, NULL, &out->holder);

	if (err == 0)
		err = directory_make(out->holder.directory, DRAFT_NAME, &out->sandbox.directory);
	if (err == 0)
		err = (int)checked(flock(out->sandbox.directory.raw, LOCK_EX));
	if (err < 0)
		return naming_refuse_creation(state, err, problem);
	out->sandbox.path = path_join(out->holder.path, DRAFT_NAME);
	return 0;
}

static int hold(struct sandbox *sandbox)
{
	const uint64_t deadline = clock_now() + PATIENCE_MS;
	int err;

	do
		err = sandbox_lock_or_pause(sandbox);
	while (err == -EAGAIN && clock_now() < deadline);
	/* A --rm run has ended meanwhile, and was killed before it could remove itself. */
	if (err == 0 && sandbox->transient && !sandbox->running)
		return -ENOENT;
	if (err == 0 && !sandbox->running)
		err = review_recover(sandbox);
	if (err == 0)
		err = catalog_read_info(sandbox);
	return err == 0 && sandbox->info.is_rebuilt ? -EBADMSG : err;
}

/* CATALOG_CHANGE would read the whole layer, to look for damage. A branch inherits any. */
int draft_open_origin(const struct state *state, const char *name, struct sandbox *out,
		      struct problem *problem)
{
	int err = catalog_open(state, name, CATALOG_LOOK, out, problem);

	if (err < 0)
		return err;
	if (state->is_read_only)
		return naming_refuse_creation(state, -EROFS, problem);
	err = hold(out);
	if (err == -ENOENT)
		return problem_set(problem, err, "sandbox %s has just gone; see 'cordon ls'",
				   out->name);
	if (err < 0)
		return catalog_explain(out, err, problem);
	return out->running ? 0 : home_save(state, out, problem);
}

/* Only the origin may save those changes, or a fork would put stale files in the shared home. */
static int leave_home_out(struct sandbox *sandbox)
{
	scoped_layer layer = NULL;
	int err = layer_open(sandbox->directory, &layer);

	if (err == 0 && home_merge_forget(layer, &sandbox->info)) {
		err = layer_save(layer, sandbox->directory);
		if (err == 0)
			err = layer_tidy(layer);
	}
	if (err == 0)
		info_note_home_saved(sandbox->directory, &sandbox->info);
	return err;
}

int draft_fork(const struct state *state, struct sandbox *origin, enum branch_kind kind,
	       struct draft *out, struct problem *problem)
{
	struct info *info = &out->sandbox.info;
	int err = draft_create(state, out, problem);

	if (err < 0)
		return err;
	err = branch_make(state, origin, out->sandbox.directory, kind);
	if (err == 0)
		err = info_read(out->sandbox.directory, info);
	if (err == 0 && info->unsaved_home)
		err = leave_home_out(&out->sandbox);
	if (err == -EBADMSG || err == -EPROTONOSUPPORT)
		return catalog_explain(origin, err, problem);
	if (err < 0)
		return problem_set(problem, err, "cannot copy sandbox %s: %s; make room in '%s'",
				   origin->name, strerror(-err), state->path);
	text_replace(&info->origin, text_copy(origin->name));
	info->created = time(NULL);
	info->is_disposable = kind != BRANCH_DURABLE;
	return 0;
}

static void hand_over(struct draft *draft, struct sandbox *out)
{
	host_fd_close(&out->directory);
	out->directory = host_fd_move(&draft->sandbox.directory);
	info_free(&out->info);
	out->info = draft->sandbox.info;
	draft->sandbox.info = (struct info){0};
	draft_close(draft);
}

int draft_become(struct draft *draft, struct sandbox *empty)
{
	if (renameat(draft->holder.directory.raw, DRAFT_NAME, empty->parent.raw, empty->name) < 0)
		return last_error();
	hand_over(draft, empty);
	return 0;
}

int draft_install(const struct state *state, struct draft *draft, const char *name,
		  struct sandbox *out, struct problem *problem)
{
	scoped_fd turn = HOST_FD_NONE;
	scoped_fd kept = HOST_FD_NONE;

	draft->sandbox.info.named = true;

	int err = info_write(draft->sandbox.directory, &draft->sandbox.info);

	if (err < 0)
		return naming_refuse_creation(state, err, problem);
	err = naming_reserve(state, name, &turn, problem);
	if (err < 0)
		return err;
	err = directory_make(state->directory, STATE_KEPT, &kept)
		      ?: (int)checked(
				 renameat(draft->holder.directory.raw, DRAFT_NAME, kept.raw, name));
	if (err < 0)
		return naming_refuse_creation(state, err, problem);
	host_fd_close(&turn);
	err = sandbox_open(state, false, name, out);
	hand_over(draft, out);
	if (err == 0)
		err = sandbox_keep(out) ?: (int)checked(fsync(kept.raw));
	if (err < 0)
		sandbox_remove(out);
	return err < 0 ? naming_refuse_creation(state, err, problem) : 0;
}

void draft_close(struct draft *draft)
{
	struct sandbox *holder = &draft->holder;

	sandbox_close(&draft->sandbox);
	if (host_fd_valid(holder->directory) &&
	    unlinkat(holder->parent.raw, holder->name, AT_REMOVEDIR) < 0)
		sandbox_remove(holder);
	sandbox_close(holder);
}
