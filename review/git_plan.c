#include "review/git_plan.h"

#include <fcntl.h>
#include <string.h>

#include "base/path.h"
#include "layer/edit.h"
#include "layer/git_state.h"
#include "review/bookkeeping.h"
#include "review/checkout.h"
#include "review/config_merge.h"
#include "review/content.h"
#include "review/git_scan.h"
#include "review/index.h"
#include "review/risk.h"
#include "review/staged_by_host.h"

static bool is_pending(const struct delta *delta, const struct delta *git_dir)
{
	return delta->repository == git_dir && delta->fate == FATE_APPLY && delta_is_gits(delta);
}

static bool is_worktree_of(const struct delta *git_dir, const struct delta *repository)
{
	return git_dir->repository == git_dir && git_dir->parent &&
	       text_equal(git_dir->parent->name, "worktrees") &&
	       git_dir->parent->parent == repository;
}

/* The sandbox keeps its side of the history, so that `apply --merge` can still join the two. */
static void keep_snapshot(struct merger *merger)
{
	const char *name = merger->review->sandbox->name;

	if (!merger->repository->guest.node->state.has_git_snapshot)
		return;
	for_each_delta_below(delta, merger->review, merger->repository) {
		if (delta->fate == FATE_DROP && delta->role != ROLE_DISPOSABLE &&
		    delta_snapshot(delta))
			delta->fate = FATE_KEEP;
	}
	merger_note(merger,
		    "you and the sandbox have both committed; 'cordon apply --merge %s' merges the "
		    "two histories",
		    name);
}

static void merge(struct merger *merger)
{
	const struct delta *repository = merger->repository;
	const char *own = merger->review->sandbox->info.git_dir;
	scoped_free char *own_dir =
		own && path_below(own, repository->path)
			? text_format("%s/", path_relative(own, repository->path))
			: text_copy("");
	scoped_heads heads = git_sides_heads(merger->sides, own_dir);
	scoped_list git_dirs = {0};
	bool diverges = false;

	merger_merge_refs(merger, refs_target(heads.value[SIDE_GUEST]));
	git_sides_list_git_dirs(merger->sides, &git_dirs);
	for (size_t i = git_dirs.count; i-- > 0;)
		diverges |= merger_merge_git_dir(merger, git_dirs.items[i]);
	bookkeeping_rescue_heads(merger);
	staged_by_host_note(merger, own_dir, &heads);
	if (diverges)
		keep_snapshot(merger);
}

int git_plan_hold(struct merger *merger, const char *content, struct delta *delta)
{
	scoped_fd file = HOST_FD_NONE;
	struct stat status;
	int err = host_fd_open(content, O_RDONLY, &file);

	if (err == 0)
		err = (int)checked(fstat(file.raw, &status));
	if (err != 0)
		return err;
	delta->arriving = (struct merged_file){.mode = delta->guest.mode,
					       .size = (uint64_t)status.st_size,
					       .mtime = status.st_mtim};
	return layer_add_copy(merger->review->merged.layer, file, delta->arriving.size,
			      &delta->arriving.backing);
}

static int merge_and_scan(struct review *review, struct delta *repository, struct objects *objects,
			  struct git_plan *plan)
{
	size_t first_update = plan->count;
	scoped_git_sides sides = {0};
	struct merger merger = {review,
				plan,
				repository,
				objects,
				&sides,
				.host = S_ISDIR(repository->host.mode) ? &sides.refs[SIDE_HOST]
								       : NULL,
				.guest = &sides.refs[SIDE_GUEST]};
	int err = git_sides_open(review, repository, objects, &sides);

	if (err < 0)
		return err;
	if (plan->branch.repository == repository)
		merger_add_branch(&merger);
	else if (merger.host)
		merge(&merger);
	if (merger.host && objects->format.has_reftable && !repository->refusal)
		err = merger_write_tables(&merger, first_update);
	if (!repository->refusal)
		scan_repository(&merger, first_update);
	text_list_free(&merger.names);
	text_list_free(&merger.rescued);
	stash_list_free(&merger.stash);
	free(merger.updated);
	free(merger.table_edits.items);
	text_list_free(&merger.table_texts);
	return err;
}

static void drop_disposables(struct review *review, const struct delta *repository,
			     struct git_plan *plan)
{
	for_each_delta_below(delta, review, repository) {
		/* A Git command that was paused midway needs its locks and temporary files. */
		if (delta->role == ROLE_DISPOSABLE && sandbox_is_paused(review->sandbox) &&
		    S_ISREG(delta->guest.mode) &&
		    (git_is_lock_name(delta->name) || strstr(delta->name, "tmp")))
			delta->held = delta->guest.node;
		if (!is_pending(delta, repository) || delta->role != ROLE_DISPOSABLE)
			continue;
		delta->fate = FATE_DROP;
		/* Without this one of git-lfs's hooks, a push would leave the content behind. */
		if (!delta->host.mode &&
		    text_equal(path_relative(delta->path, repository->path), "hooks/pre-push"))
			text_list_add(&plan->notes,
				      text_format("Git LFS's hooks in %s are left out; run 'git "
						  "lfs install' there before you push",
						  repository->label));
	}
}

static int plan_repository(struct review *review, struct delta *repository, struct git_plan *plan)
{
	scoped_free char *workspace = path_join(review->workspace, "objects.XXXXXX");
	scoped_objects objects = {0};
	clock_t before = clock();
	int err = mkdtemp(workspace) ? 0 : last_error();

	if (err < 0)
		return review_fail(review, err, "make", workspace);
	err = plan->is_preview || repository->repository != repository
		      ? objects_borrow(review, repository, workspace, &objects)
		      : objects_admit(review, repository, workspace, &objects);
	plan->incoming.started +=
		clock() - before; /* checking them takes as long as they are large */
	drop_disposables(review, repository, plan);
	if (err == 0)
		err = merge_and_scan(review, repository, &objects, plan);
	return err;
}

/* All its files are risky, and arrive as they are if that is allowed. */
static bool is_new_submodule(struct review *review, const struct delta *delta)
{
	return delta->repository && delta->fate == FATE_APPLY && !delta->host.mode &&
	       S_ISDIR(delta->guest.mode) &&
	       text_starts(path_relative(delta->path, delta->repository->path), "modules/") &&
	       risk_looks_like_repository(&review->merged, &delta->guest) &&
	       !text_equal(delta->parent->name, "worktrees");
}

/* What is risky in a git directory is shown as files, but these hold more than their bytes tell. */
static bool leads_to_objects(const struct delta *delta, const struct delta *repository)
{
	const char *inside = path_relative(delta->path, repository->path);

	return text_starts(inside, "worktrees/") || text_equal(inside, "config") ||
	       text_starts(inside, "refs/replace/");
}

static bool has_work(struct review *review, const struct delta *repository)
{
	if (repository->repository != repository)
		return is_new_submodule(review, repository);
	if (repository->parent && is_worktree_of(repository, repository->parent->repository))
		return false;
	for_each_delta_below(delta, review, repository) {
		if (delta->fate == FATE_APPLY &&
		    (delta_is_gits(delta) || leads_to_objects(delta, repository)))
			return true;
	}
	return false;
}

int git_plan_make(struct review *review, struct git_plan *out)
{
	static const struct choice everything;

	out->incoming = incoming_make(review, &everything, false);
	objects_limit_memory();
	for_each_delta(delta, review) {
		int err = out->branch.repository == delta || has_work(review, delta)
				  ? plan_repository(review, delta, out)
				  : 0;

		if (err < 0)
			return err;
	}
	bookkeeping_describe_worktrees(review, &out->notes);
	return config_merge_plan(review, out);
}

void git_plan_preview(struct review *review, const struct choice *choice, bool loads_content,
		      struct git_plan *out)
{
	out->is_preview = true;
	out->incoming = incoming_make(review, choice, loads_content);
	objects_limit_memory();
	for_each_delta(delta, review)
		delta->fate = delta->differs && !delta->ignored ? FATE_APPLY : FATE_KEEP;
	for_each_delta(delta, review) {
		if (!has_work(review, delta) || plan_repository(review, delta, out) == 0)
			continue;
		text_list_add(&out->notes, text_copy(review->problem->text));
		review->problem->text[0] = '\0';
		incoming_add_risk(&out->incoming, delta->label,
				  "its commits and its index cannot be read, and are not shown",
				  true);
	}
	bookkeeping_describe_worktrees(review, &out->notes);
	config_merge_plan(review, out);
}

void git_plan_note_excluded(struct git_plan *plan, const struct text_list *excludes)
{
	scoped_globs globs = globs_of_options(excludes);
	scoped_list labels = {0};

	for_each_source(source, &plan->incoming) {
		for_each_change(change, source) {
			if (globs_cover(&globs, change->label, false))
				text_list_add(&labels, text_copy(change->label));
		}
	}
	names_sort_unique(&labels);
	if (labels.count == 0)
		return;

	scoped_free char *others =
		labels.count > 1 ? text_format(" and %zu more", labels.count - 1) : text_copy("");

	text_list_add(
		&plan->notes,
		text_format(
			"left out of the working tree, but changed in a commit or the index: %s%s",
			labels.items[0], others));
}

void git_plan_free(struct git_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		free(plan->updates[i].name);
		free(plan->updates[i].value);
		free(plan->updates[i].before);
	}
	free(plan->updates);
	vector_for_each(table, &plan->tables) {
		free(table->path);
		free(table->content);
		free(table->before);
	}
	free(plan->tables.items);
	free(plan->branch.name);
	free(plan->branch.value);
	text_list_free(&plan->notes);
	incoming_free(&plan->incoming);
}
