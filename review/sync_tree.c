#include "review/sync_tree.h"

#include <errno.h>

#include "base/path.h"
#include "base/scoped.h"
#include "layer/edit.h"
#include "review/file_merge.h"
#include "review/index_merge.h"

/* The files of two commits. */
struct step {
	char *top;
	git_index *from;
	git_index *to;
};

static void step_free(struct step *step)
{
	free(step->top);
	git_index_free(step->from);
	git_index_free(step->to);
}

#define scoped_step __attribute__((cleanup(step_free))) struct step

static char *find_top(const struct work_tree *tree)
{
	const struct info *info = &tree->review->sandbox->info;
	scoped_free char *own = info->git_dir ? text_format("%s/", info->git_dir) : NULL;
	scoped_free char *git_dir = text_format("%s/%s", tree->repository->path, tree->git_dir);

	if (own && text_equal(own, git_dir))
		return text_copy(info->target);
	return !*tree->git_dir && text_equal(tree->repository->name, ".git")
		       ? path_parent(tree->repository->path)
		       : NULL;
}

static int step_open(const struct work_tree *tree, const char *from, const char *to,
		     struct step *out)
{
	const int err = index_of_commit(tree->objects, from, &out->from);

	out->top = find_top(tree);
	return err < 0 ? err : index_of_commit(tree->objects, to, &out->to);
}

static const git_index_entry *entry_in(const struct step *step, git_index *index,
				       const struct delta *delta)
{
	return git_index_get_bypath(index, path_relative(delta->path, step->top), 0);
}

static bool step_changes(const struct step *step, const struct delta *delta)
{
	return step->top && delta->differs && !delta->role && !S_ISDIR(delta->guest.mode) &&
	       !S_ISDIR(delta->host.mode) && path_below(delta->path, step->top) &&
	       !index_same_entry(entry_in(step, step->from, delta),
				 entry_in(step, step->to, delta));
}

static bool guest_has(const struct work_tree *tree, const struct delta *delta,
		      const git_index_entry *entry)
{
	scoped_free char *bytes = NULL;
	git_oid id;

	if (!entry || !delta->guest.mode || delta->guest.withheld)
		return !entry && !delta->guest.mode;

	const ssize_t size =
		merged_read(&tree->review->merged, &delta->guest, MOST_MERGED_BYTES, &bytes);

	return size >= 0 && objects_hash_blob(tree->objects, bytes, (size_t)size, &id) &&
	       git_oid_equal(&id, &entry->id);
}

int work_tree_put_commits_away(const struct work_tree *tree, const struct delta **edited)
{
	scoped_step step = {0};
	const int err =
		step_open(tree, tree->heads->id[SIDE_BASE], tree->heads->id[SIDE_GUEST], &step);

	for_each_delta(delta, tree->review) {
		if (err == 0 && !*edited && step_changes(&step, delta) &&
		    !guest_has(tree, delta, entry_in(&step, step.to, delta)))
			*edited = delta;
	}
	for_each_delta(delta, tree->review) {
		if (err < 0 || *edited || !step_changes(&step, delta))
			continue;
		/* The old name may be one that no commit has. */
		if (delta->guest.mode && delta_partner(delta))
			delta_follow_host(delta_partner(delta));
		delta_follow_host(delta);
	}
	return err;
}

int work_tree_hold_back_commits(const struct work_tree *tree, const char *conflict)
{
	scoped_step step = {0};
	const int err =
		step_open(tree, tree->heads->id[SIDE_BASE], tree->heads->id[SIDE_GUEST], &step);

	for_each_delta(delta, tree->review) {
		if (err == 0 && step_changes(&step, delta))
			delta->conflict = conflict;
	}
	return err;
}

/* `entry` may be NULL. */
static int set_base(const struct work_tree *tree, struct delta *delta, const git_index_entry *entry)
{
	struct merged_tree *merged = &tree->review->merged;
	git_blob *blob = NULL;

	delta->conflict = "changed on the host";
	delta->host_changed = true;
	free(move_pointer(&delta->baseline));
	merged_free(&delta->base);
	if (!entry)
		return 0;
	if (git_blob_lookup(&blob, tree->objects->graph, &entry->id) < 0)
		return -EBADMSG;
	delta->baseline = must_have(malloc(sizeof(*delta->baseline)));
	*delta->baseline = (struct baseline){.mode = entry->mode, .size = git_blob_rawsize(blob)};

	const int err = layer_add_bytes(merged->layer, git_blob_rawcontent(blob),
					delta->baseline->size, &delta->baseline->content);

	git_blob_free(blob);
	merged_base(merged, delta->baseline, &delta->base);
	return err;
}

int work_tree_take_bases_back(const struct work_tree *tree, const struct git_sides *sides,
			      char **fork_id)
{
	struct objects *objects = tree->objects;
	scoped_step step = {0};
	git_oid base;
	git_oid guest;
	git_oid fork;

	if (!objects_parse_id(objects, tree->heads->id[SIDE_BASE], &base) ||
	    !objects_parse_id(objects, tree->heads->id[SIDE_GUEST], &guest) ||
	    git_merge_base(&fork, objects->graph, &base, &guest) < 0)
		return 0;

	*fork_id = text_copy(objects_id_text(objects, &fork).text);
	step.top = find_top(tree);

	int err = index_of_commit(objects, *fork_id, &step.from);

	if (err == 0)
		err = git_sides_index(sides, SIDE_BASE, tree->git_dir, &step.to);
	for_each_delta(delta, tree->review) {
		if (err < 0 || !step_changes(&step, delta) || delta_is_withheld(delta))
			continue;

		const git_index_entry *before = entry_in(&step, step.from, delta);

		if (guest_has(tree, delta, before))
			delta_follow_host(delta);
		else
			err = set_base(tree, delta, before);
	}
	return err;
}
