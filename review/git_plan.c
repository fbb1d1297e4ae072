#include "review/git_plan.h"

#include <string.h>
#include <sys/resource.h>

#include "cli/directory.h"
#include "policy/route.h"
#include "review/checkout.h"
#include "review/content.h"

#define WORKSPACE "tmp.objects"

/* libgit2 unpacks a guest's objects in memory. */
#define GIT_MEMORY_LIMIT ((rlim_t)4 << 30)

/* What HEAD says in one git directory, and the commit that it leads to. Any may be NULL. */
struct heads {
	char *host;
	char *host_id;
	char *guest;
	char *guest_id;
};

static void heads_free(struct heads *heads)
{
	free(heads->host);
	free(heads->host_id);
	free(heads->guest);
	free(heads->guest_id);
}

#define scoped_heads __attribute__((cleanup(heads_free))) struct heads

static struct heads read_heads(const struct merger *merger, const char *git_dir)
{
	scoped_free char *path = path_join(git_dir, "HEAD");
	const char *name = path_relative(path, merger->repository->path);
	struct heads heads = {.host = refs_value(merger->host, name),
			      .guest = refs_value(merger->guest, name)};

	heads.host_id = refs_resolve(merger->host, heads.host);
	heads.guest_id = refs_resolve(merger->guest, heads.guest);
	return heads;
}

static bool same_or_none(const char *left, const char *right)
{
	return left && right ? text_equal(left, right) : left == right;
}

/* `unread` is the answer for a file that is there and that the guest never opened. */
static bool changed_on_host(struct review *review, const char *directory, const char *name,
			    bool unread)
{
	scoped_free char *path = path_join(directory, name);
	scoped_free char *parent = path_parent(path);
	struct layer *layer = review->scene.layer;
	const struct entry *entry =
		layer_entry(layer, layer_directory(layer, parent), strrchr(path, '/') + 1);
	struct statx status;

	if (cursor_stat(&review->scene.cursor, path, &status) < 0)
		return true;

	const struct baseline now = baseline_of(&status);

	return entry && entry->baseline ? !baseline_holds(entry->baseline, &now)
					: now.mode && unread;
}

static bool host_committed(const struct merger *merger, const struct heads *heads)
{
	const char *branch = refs_target(heads->host);

	return !branch || !refs_is_name(branch) ||
	       changed_on_host(merger->review, merger->repository->path, branch, true);
}

static bool branch_arrives(struct merger *merger, const struct heads *heads)
{
	const char *branch = refs_target(heads->guest);

	if (!heads->guest || !refs_is_value(heads->guest))
		return false;
	if (!branch)
		return merger_check_complete(merger, heads->guest);

	scoped_free char *on_host = refs_resolve(merger->host, heads->guest);

	return merger_updates(merger, branch) || same_or_none(on_host, heads->guest_id);
}

static bool follows_guest(struct merger *merger, const struct delta *git_dir,
			  const struct heads *heads)
{
	if (!branch_arrives(merger, heads) ||
	    changed_on_host(merger->review, git_dir->path, "HEAD", false))
		return false;
	return !heads->host_id ||
	       (heads->guest_id &&
		objects_contains(merger->objects, heads->guest_id, heads->host_id)) ||
	       !host_committed(merger, heads);
}

/* Any `git status` may rewrite the index, so that it has changed on the host means little. */
static bool takes_index(struct merger *merger, struct delta *index, const struct heads *heads)
{
	bool same_commit = same_or_none(heads->host_id, heads->guest_id);

	if (!S_ISREG(index->guest.mode))
		return false;

	scoped_free char *guests = seen_content_path(&merger->review->scene, &index->guest);

	if (index_hides_more(guests, index->path))
		index->risk = "it tells Git to overlook files";
	if (!index->host_changed) {
		index->saves =
			index->host.mode &&
			!index_matches_commit(merger->objects, index->path, heads->host_id) &&
			!index_equivalent(index->path, guests);
		return true;
	}
	if (same_commit && refs_target(heads->host) && host_committed(merger, heads))
		return false;
	if (index_matches_commit(merger->objects, index->path, heads->host_id))
		return true;
	if (same_commit) {
		merger_note(merger,
			    "the index stays as the host has it, with what is staged there");
		return false;
	}
	merger_note(merger, "the sandbox's index replaces the host's, which had staged changes");
	index->saves = true;
	return true;
}

/* A log only grows: the host's stashes, for one, are known by nothing else. */
static bool takes_log(struct merger *merger, const struct delta *log, bool follows)
{
	const char *name = path_relative(log->path, log->repository->path) + strlen("logs/");
	const struct seen before = delta_host_side(log);

	if (!S_ISREG(log->guest.mode) ||
	    !(text_equal(name, "HEAD")
		      ? follows
		      : log->repository == merger->repository && merger_updates(merger, name)))
		return false;
	return !before.mode || content_extends(&merger->review->scene, &log->guest, &before);
}

static bool takes(struct merger *merger, struct delta *delta, const struct heads *heads,
		  bool follows)
{
	if (S_ISDIR(delta->host.mode) || S_ISDIR(delta->guest.mode) ||
	    !S_ISDIR(delta_on_host_above(delta)->host.mode))
		return false;
	switch (delta->role) {
	case ROLE_OBJECT:
		return delta->repository == merger->repository;
	case ROLE_LOG:
		return takes_log(merger, delta, follows);
	case ROLE_HEAD:
		return follows;
	case ROLE_INDEX:
		return follows && takes_index(merger, delta, heads);
	case ROLE_MESSAGE:
		return follows && !delta->host_changed;
	default:
		return false;
	}
}

static bool is_pending(const struct delta *delta, const struct delta *git_dir)
{
	return delta->repository == git_dir && delta->fate == FATE_APPLY && delta_is_gits(delta);
}

static void merge_git_dir(struct merger *merger, const struct delta *git_dir)
{
	scoped_heads heads = read_heads(merger, git_dir->path);
	bool follows = follows_guest(merger, git_dir, &heads);

	if (!follows && heads.guest_id &&
	    !(heads.host_id && objects_contains(merger->objects, heads.host_id, heads.guest_id)))
		merger_rescue(merger, "HEAD", heads.guest_id);
	else if (!follows && !same_or_none(heads.host, heads.guest))
		merger_note(merger, "HEAD stays as the host has it");
	for_each_delta_below(delta, merger->review, git_dir) {
		if (is_pending(delta, git_dir) && !takes(merger, delta, &heads, follows))
			delta->fate = FATE_DROP;
	}
}

static bool is_worktree_of(const struct delta *git_dir, const struct delta *repository)
{
	return git_dir->repository == git_dir && git_dir->parent &&
	       text_equal(git_dir->parent->name, "worktrees") &&
	       git_dir->parent->parent == repository;
}

static void merge(struct merger *merger)
{
	struct delta *repository = merger->repository;
	const char *own = merger->review->sandbox->info.git_dir;
	scoped_heads heads =
		read_heads(merger, own && !repository->parent && path_below(own, repository->path)
					   ? own
					   : repository->path);

	merger_merge_refs(merger, refs_target(heads.guest));
	for_each_delta_below(delta, merger->review, repository) {
		if (is_worktree_of(delta, repository))
			merge_git_dir(merger, delta);
	}
	merge_git_dir(merger, repository);
}

static int merge_with_host(struct review *review, struct delta *repository, struct objects *objects,
			   struct git_plan *plan)
{
	const struct seen on_host = delta_host_side(repository);
	scoped_refs host = {0};
	scoped_refs guest = {0};
	struct merger merger = {review, plan, repository, objects, .host = &host, .guest = &guest};
	int err = refs_open(&review->scene, &on_host, &host);

	if (err == 0)
		err = refs_open(&review->scene, &repository->guest, &guest);
	if (err < 0)
		return review_fail(review, err, "read the refs in", repository->label);
	merge(&merger);
	text_list_free(&merger.names);
	text_list_free(&merger.rescued);
	free(merger.updated);
	return 0;
}

static int plan_repository(struct review *review, struct delta *repository, struct git_plan *plan)
{
	scoped_free char *workspace = path_join(review->sandbox->path, WORKSPACE);
	scoped_objects objects = {0};
	int err = directory_remove(review->sandbox->directory, WORKSPACE);

	if (err == 0)
		err = (int)checked(mkdir(workspace, 0700));
	if (err < 0)
		return review_fail(review, err, "make", workspace);
	err = objects_admit(review, repository, workspace, &objects);
	if (err == 0 && S_ISDIR(repository->host.mode))
		err = merge_with_host(review, repository, &objects, plan);
	for_each_delta_below(delta, review, repository) {
		if (is_pending(delta, repository) && delta->role == ROLE_DISPOSABLE)
			delta->fate = FATE_DROP;
	}
	directory_remove(review->sandbox->directory, WORKSPACE);
	return err;
}

static bool has_work(const struct review *review, const struct delta *repository)
{
	if (repository->repository != repository ||
	    (repository->parent && is_worktree_of(repository, repository->parent->repository)))
		return false;
	for_each_delta_below(delta, review, repository) {
		if (delta->fate == FATE_APPLY && delta_is_gits(delta))
			return true;
	}
	return false;
}

static void limit_memory(void)
{
#ifndef CORDON_SANITIZED
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > GIT_MEMORY_LIMIT) {
		limit.rlim_cur = GIT_MEMORY_LIMIT;
		setrlimit(RLIMIT_DATA, &limit);
	}
#endif
}

int git_plan_make(struct review *review, struct git_plan *out)
{
	limit_memory();
	for_each_delta(delta, review) {
		int err = has_work(review, delta) ? plan_repository(review, delta, out) : 0;

		if (err < 0)
			return err;
	}
	return 0;
}

void git_plan_free(struct git_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		free(plan->updates[i].name);
		free(plan->updates[i].value);
	}
	free(plan->updates);
	text_list_free(&plan->notes);
	text_list_free(&plan->risky_commits);
}
