/* What becomes of HEAD, the index and the logs of one git directory, once the refs are settled. */
#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/scoped.h"
#include "review/content.h"
#include "review/git_plan.h"
#include "review/index_merge.h"
#include "review/sync_tree.h"

struct checkout_merge {
	struct merger *merger;
	const char *git_dir; /* as git_sides_heads() takes it */
	struct heads heads;
	bool follows;  /* HEAD becomes the guest's */
	bool diverges; /* both sides have new commits there, which a later merge may join */
	size_t clashes;
};

static bool contains(struct merger *merger, const char *id, const char *ancestor)
{
	return !ancestor || (id && objects_contains(merger->objects, id, ancestor));
}

static bool branch_arrives(struct merger *merger, const struct heads *heads)
{
	const char *value = heads->value[SIDE_GUEST];
	const char *branch = refs_target(value);

	if (!value || !refs_is_value(value))
		return false;
	if (!branch)
		return merger_check_complete(merger, value);

	scoped_free char *on_host = refs_resolve(merger->host, value);

	return merger_updates(merger, branch) || same_or_none(on_host, heads->id[SIDE_GUEST]);
}

static bool follows_guest(struct merger *merger, const struct heads *heads)
{
	const char *hosts = heads->value[SIDE_HOST];

	if (!branch_arrives(merger, heads) || !(same_or_none(hosts, heads->value[SIDE_BASE]) ||
						same_or_none(hosts, heads->value[SIDE_GUEST])))
		return false;
	return !heads_moved(heads, SIDE_HOST) ||
	       contains(merger, heads->id[SIDE_GUEST], heads->id[SIDE_HOST]);
}

static bool diverges(struct merger *merger, const struct heads *heads)
{
	const char *hosts = heads->value[SIDE_HOST];

	return heads->id[SIDE_BASE] && heads_moved(heads, SIDE_HOST) &&
	       !same_or_none(heads->id[SIDE_GUEST], heads->id[SIDE_BASE]) &&
	       !contains(merger, heads->id[SIDE_HOST], heads->id[SIDE_GUEST]) &&
	       (same_or_none(hosts, heads->value[SIDE_BASE]) ||
		same_or_none(hosts, heads->value[SIDE_GUEST]));
}

static bool moves_head(const struct checkout_merge *checkout)
{
	return checkout->follows &&
	       !same_or_none(checkout->heads.id[SIDE_HOST], checkout->heads.id[SIDE_GUEST]);
}

/* An index must agree with the commit that comes with it, or the next commit would undo that. */
static int settle_clash(struct index_merge *merge, const char *path)
{
	struct checkout_merge *checkout = merge->self;

	checkout->clashes++;
	merge->taken += moves_head(checkout);
	return moves_head(checkout) ? index_take_path(merge->host, merge->guest, path) : 0;
}

/* What the guest's index is compared with, to find the changes that the host's is to gain. */
static int read_ancestor(const struct checkout_merge *checkout, git_index **out)
{
	const struct heads *heads = &checkout->heads;
	struct merger *merger = checkout->merger;
	const bool has_own_commits = !same_or_none(heads->id[SIDE_GUEST], heads->id[SIDE_BASE]);

	if (!checkout->follows && has_own_commits)
		return index_of_commit(merger->objects, heads->id[SIDE_GUEST], out);
	if (checkout->follows && !same_or_none(heads->id[SIDE_HOST], heads->id[SIDE_BASE]))
		return index_of_commit(merger->objects, heads->id[SIDE_HOST], out);

	const int err = git_sides_index(merger->sides, SIDE_BASE, checkout->git_dir, out);

	return err == -ENODATA ? index_of_commit(merger->objects, heads->id[SIDE_HOST], out) : err;
}

static int bring_merged(struct merger *merger, struct delta *delta, git_index *index)
{
	scoped_git_files files = {0};
	int err = merger->plan->is_preview ? 0
					   : index_render(merger->objects, index, "index", &files);

	return err < 0 || files.count == 0 ? err
					   : git_plan_hold(merger, files.items[0].content, delta);
}

static void note_clashes(const struct checkout_merge *checkout, struct delta *index)
{
	if (checkout->clashes == 0)
		return;
	index->saves = moves_head(checkout);
	merger_note(checkout->merger,
		    index->saves
			    ? "the sandbox's index replaces the host's, which had staged changes"
			    : "the index stays as the host has it, with what is staged there");
}

/* Whether the host has staged content that neither the guest's index nor either commit has. */
static bool loses_staged(const struct checkout_merge *checkout, git_index *host, git_index *guest)
{
	struct objects *objects = checkout->merger->objects;
	scoped_index hosts_commit = NULL;
	scoped_index guests_commit = NULL;

	if (index_of_commit(objects, checkout->heads.id[SIDE_HOST], &hosts_commit) < 0 ||
	    index_of_commit(objects, checkout->heads.id[SIDE_GUEST], &guests_commit) < 0)
		return true;

	git_index *const keepers[] = {guest, hosts_commit, guests_commit};

	for (size_t i = 0; i < git_index_entrycount(host); i++) {
		const git_index_entry *entry = git_index_get_byindex(host, i);
		bool is_kept = false;

		for (size_t k = 0; k < ARRAY_LENGTH(keepers) && !is_kept; k++) {
			const git_index_entry *other = git_index_get_bypath(
				keepers[k], entry->path, git_index_entry_stage(entry));

			is_kept = other && git_oid_equal(&other->id, &entry->id);
		}
		if (!is_kept)
			return true;
	}
	return false;
}

/* One that cannot be read is a gap in the scan, and arrives as it is if that is allowed. */
static bool takes_index(struct checkout_merge *checkout, struct delta *delta)
{
	struct merger *merger = checkout->merger;
	scoped_index base = NULL;
	scoped_index host = NULL;
	scoped_index guest = NULL;

	if (!S_ISREG(delta->guest.mode))
		return false;

	git_sides_index(merger->sides, SIDE_HOST, checkout->git_dir, &host);
	if (git_sides_index(merger->sides, SIDE_GUEST, checkout->git_dir, &guest) == 0 &&
	    index_overlooks_more(guest, host, delta->parent->path))
		delta->risk = "it tells Git to overlook files";
	if (!guest || !host || read_ancestor(checkout, &base) < 0) {
		delta->saves = checkout->follows;
		return checkout->follows;
	}
	if (checkout->follows && index_same_entries(base, host)) {
		delta->saves =
			!merger->plan->is_preview && !index_same_entries(host, guest) &&
			!index_lists_commit(merger->objects, host, checkout->heads.id[SIDE_HOST]) &&
			loses_staged(checkout, host, guest);
		if (delta->saves)
			merger_note(merger, "the sandbox has staged other versions of files that "
					    "the host had staged, so the host's index is saved");
		return true;
	}

	struct index_merge merge = {base, guest, host, settle_clash, checkout, 0};

	if ((!checkout->follows &&
	     index_overlook_unstaging(merger->objects, &checkout->heads, guest, base) < 0) ||
	    index_merge(&merge) < 0 || (merge.taken > 0 && bring_merged(merger, delta, host) < 0))
		delta->refusal = "it cannot be merged with the host's index";
	note_clashes(checkout, delta);
	return merge.taken > 0 || delta->refusal;
}

/* A log only grows, since it may be all that leads to a commit. */
static bool takes_log(struct merger *merger, const struct delta *log, bool follows)
{
	const char *name = path_relative(log->path, log->repository->path) + strlen("logs/");
	const struct merged_file before = delta_host_side(log);

	if (merger->takes_stash && log->repository == merger->repository &&
	    text_equal(name, STASH_REF))
		return true;
	if (!S_ISREG(log->guest.mode) ||
	    !(text_equal(name, "HEAD")
		      ? follows
		      : log->repository == merger->repository && merger_updates(merger, name)))
		return false;
	return !before.mode || content_extends(&merger->review->merged, &log->guest, &before);
}

static bool takes(struct checkout_merge *checkout, struct delta *delta)
{
	if (S_ISDIR(delta->host.mode) || S_ISDIR(delta->guest.mode) ||
	    !S_ISDIR(delta_on_host_above(delta)->host.mode))
		return false;
	/* Beside reftables, these files mean nothing. */
	if (checkout->merger->objects->format.has_reftable &&
	    (delta->role == ROLE_LOG || delta->role == ROLE_HEAD))
		return false;
	switch (delta->role) {
	case ROLE_OBJECT:
		return objects_include(checkout->merger->repository, delta);
	case ROLE_LOG:
		return takes_log(checkout->merger, delta, checkout->follows);
	case ROLE_HEAD:
		return checkout->follows;
	case ROLE_INDEX:
		return !checkout->diverges && takes_index(checkout, delta);
	case ROLE_MESSAGE:
		return checkout->follows && !delta->host_changed;
	default:
		return false;
	}
}

static bool is_checked_out(const struct checkout_merge *checkout)
{
	const struct git_sides *sides = checkout->merger->sides;
	scoped_free char *name = text_format("%sindex", checkout->git_dir);
	scoped_merged_file index = {0};

	return merged_below(sides->objects->merged, &sides->directory[SIDE_HOST], name, &index) <
		       0 ||
	       index.mode;
}

/* A branch that moved under the host's index would have the next commit there undo the move. */
static void settle_head(struct checkout_merge *checkout)
{
	struct merger *merger = checkout->merger;
	const struct heads *heads = &checkout->heads;
	const char *hosts_branch = refs_target(heads->value[SIDE_HOST]);
	const char *id = heads->id[SIDE_GUEST];

	if (checkout->follows)
		return;
	if (hosts_branch && merger_updates(merger, hosts_branch) && is_checked_out(checkout))
		merger_retract(merger, hosts_branch);
	if (!heads_moved(heads, SIDE_GUEST))
		return;
	if (id && !contains(merger, heads->id[SIDE_HOST], id) &&
	    !(refs_target(heads->value[SIDE_GUEST]) && branch_arrives(merger, heads)))
		merger_rescue(merger, "HEAD", id);
	else if (!same_or_none(heads->value[SIDE_HOST], heads->value[SIDE_GUEST]))
		merger_note(merger, "HEAD stays as the host has it");
}

/* Git has taken the host's commits out of the guest's files again; see sync_tree.h. */
static void hold_back_files(struct review *review)
{
	for_each_delta(delta, review) {
		if (delta->differs && !delta->role && !delta->conflict && !delta_is_implied(delta))
			delta->conflict = "the sandbox has abandoned the merge that a sync began";
	}
}

/*
 * The commits arrive on their own branch, so their files would be stray edits on the host's. A
 * branch that the host has only just made, to take the work on, is no such case.
 */
static void hold_back_other_branch(const struct checkout_merge *checkout)
{
	struct merger *merger = checkout->merger;
	const struct heads *heads = &checkout->heads;
	const struct work_tree tree = {merger->review, merger->repository, checkout->git_dir,
				       merger->objects, heads};

	if (!merger->plan->is_preview && heads_go_with_host(heads) &&
	    !same_or_none(heads->id[SIDE_GUEST], heads->id[SIDE_BASE]) &&
	    !contains(merger, heads->id[SIDE_HOST], heads->id[SIDE_GUEST]) &&
	    !same_or_none(heads->id[SIDE_HOST], heads->id[SIDE_BASE]) &&
	    work_tree_hold_back_commits(
		    &tree, "the sandbox has committed it, and the host is on another branch") < 0)
		merger_refuse(merger, "the files of the sandbox's commits cannot be listed");
}

bool merger_merge_git_dir(struct merger *merger, const char *git_dir)
{
	scoped_free char *path =
		text_format("%s%s%.*s", merger->repository->path, *git_dir ? "/" : "",
			    (int)strlen(git_dir) - (*git_dir != '\0'), git_dir);
	const struct delta *directory = delta_find(merger->review, path);
	scoped_heads heads = git_sides_heads(merger->sides, git_dir);
	struct checkout_merge checkout = {merger, git_dir, heads, .follows = false};

	/* A worktree that the guest has not used has no index that could go with a new commit. */
	checkout.follows = directory && follows_guest(merger, &heads);
	checkout.diverges = directory && !checkout.follows && diverges(merger, &heads);
	settle_head(&checkout);
	if (!directory)
		return false;
	if (git_sides_abandoned_merge(merger->sides, merger->repository, git_dir))
		hold_back_files(merger->review);
	hold_back_other_branch(&checkout);
	if (checkout.follows && merger->objects->format.has_reftable)
		merger_take_table_heads(merger, git_dir);
	for_each_delta_below(delta, merger->review, directory) {
		if (delta->repository == directory && delta->fate == FATE_APPLY &&
		    delta_is_gits(delta) && !takes(&checkout, delta))
			delta->fate = FATE_DROP;
	}
	return checkout.diverges;
}
