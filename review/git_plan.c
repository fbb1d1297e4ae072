#include "review/git_plan.h"

#include <string.h>
#include <sys/resource.h>

#include "base/directory.h"
#include "base/path.h"
#include "review/bookkeeping.h"
#include "review/checkout.h"
#include "review/config_merge.h"
#include "review/content.h"
#include "review/git_scan.h"
#include "review/index.h"
#include "review/risk.h"
#include "review/saved.h"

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
	struct layer *layer = review->merged.layer;
	const struct layer_entry *entry =
		layer_entry(layer, layer_directory(layer, parent), strrchr(path, '/') + 1);
	struct statx status;

	if (walker_stat(&review->merged.walker, path, &status) < 0)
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
	const struct merged_file host_dir = delta_host_side(index->parent);
	const struct merged_file host_file = delta_host_side(index);
	scoped_index guests = NULL;
	scoped_index hosts = NULL;

	if (!S_ISREG(index->guest.mode))
		return false;
	index_read(merger->objects, &host_dir, &host_file, &hosts);
	/* One that cannot be read is a gap to the scan. */
	if (index_read(merger->objects, &index->parent->guest, &index->guest, &guests) == 0 &&
	    index_overlooks_more(guests, hosts, index->parent->path))
		index->risk = "it tells Git to overlook files";
	if (!index->host_changed) {
		index->saves = index->host.mode && !merger->plan->is_preview &&
			       !index_lists_commit(merger->objects, hosts, heads->host_id) &&
			       !index_same_entries(hosts, guests);
		return true;
	}
	if (same_commit && refs_target(heads->host) && host_committed(merger, heads))
		return false;
	if (index_lists_commit(merger->objects, hosts, heads->host_id))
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
	const struct merged_file before = delta_host_side(log);

	if (!S_ISREG(log->guest.mode) ||
	    !(text_equal(name, "HEAD")
		      ? follows
		      : log->repository == merger->repository && merger_updates(merger, name)))
		return false;
	return !before.mode || content_extends(&merger->review->merged, &log->guest, &before);
}

static bool takes(struct merger *merger, struct delta *delta, const struct heads *heads,
		  bool follows)
{
	if (S_ISDIR(delta->host.mode) || S_ISDIR(delta->guest.mode) ||
	    !S_ISDIR(delta_on_host_above(delta)->host.mode))
		return false;
	switch (delta->role) {
	case ROLE_OBJECT:
		return objects_include(merger->repository, delta);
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
	bookkeeping_rescue_heads(merger);
}

static int merge_and_scan(struct review *review, struct delta *repository, struct objects *objects,
			  struct git_plan *plan)
{
	const struct merged_file on_host = delta_host_side(repository);
	size_t first_update = plan->count;
	scoped_refs host = {0};
	scoped_refs guest = {0};
	struct merger merger = {review,
				plan,
				repository,
				objects,
				.host = S_ISDIR(on_host.mode) ? &host : NULL,
				.guest = &guest};
	int err = merger.host ? refs_open(&review->merged, &on_host, objects->format, &host) : 0;

	if (err == 0)
		err = refs_open(&review->merged, &repository->guest, objects->format, &guest);
	if (err < 0)
		return review_fail(review, err, "read the refs in", repository->label);
	if (merger.host)
		merge(&merger);
	if (!repository->refusal)
		scan_repository(&merger, first_update);
	text_list_free(&merger.names);
	text_list_free(&merger.rescued);
	free(merger.updated);
	return 0;
}

/* Several previews may run at once, and beside an apply. */
static char *workspace_name(const struct git_plan *plan)
{
	scoped_free char *word = random_word();

	return plan->is_preview ? text_format("%s.%s", WORKSPACE, word) : text_copy(WORKSPACE);
}

static int plan_repository(struct review *review, struct delta *repository, struct git_plan *plan)
{
	scoped_free char *name = workspace_name(plan);
	scoped_free char *workspace = path_join(review->sandbox->path, name);
	scoped_objects objects = {0};
	clock_t before = clock();
	int err = directory_remove(review->sandbox->directory, name);

	if (err == 0)
		err = (int)checked(mkdir(workspace, 0700));
	if (err < 0)
		return review_fail(review, err, "make", workspace);
	err = plan->is_preview || repository->repository != repository
		      ? objects_borrow(review, repository, workspace, &objects)
		      : objects_admit(review, repository, workspace, &objects);
	plan->incoming.started +=
		clock() - before; /* checking them takes as long as they are large */
	if (err == 0)
		err = merge_and_scan(review, repository, &objects, plan);
	for_each_delta_below(delta, review, repository) {
		if (is_pending(delta, repository) && delta->role == ROLE_DISPOSABLE)
			delta->fate = FATE_DROP;
	}
	directory_remove(review->sandbox->directory, name);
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

	return text_starts(inside, "worktrees/") || text_starts(inside, "reftable/") ||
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
	static const struct choice everything;

	out->incoming = incoming_make(review, &everything, false);
	limit_memory();
	for_each_delta(delta, review) {
		int err = has_work(review, delta) ? plan_repository(review, delta, out) : 0;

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
	limit_memory();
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
	}
	free(plan->updates);
	text_list_free(&plan->notes);
	incoming_free(&plan->incoming);
}
