/*
 * What a sandbox keeps after an apply. Applying moves the host's files about under the layer, so
 * the project's part of it is forgotten and made anew from the deltas that stay, as plain changes
 * that lean on no moved directory. The rest, such as the home, is not touched.
 */
#include <fcntl.h>
#include <unistd.h>

#include "layer/edit.h"
#include "layer/git_state.h"
#include "review/base.h"
#include "review/metacopies.h"
#include "review/remainder.h"

struct builder {
	struct review *review;
	struct layer *layer;
};

/* One path, as the guest will see it and as the host will have it. Either may be NULL. */
struct directories {
	struct layer_node *shown;
	struct layer_node *anchor;
};

/* A snapshot that stays is left as it is, with the files in it that equal their bases. */
static bool lies_in_kept_snapshot(const struct delta *delta)
{
	for (; delta->parent; delta = delta->parent) {
		const struct layer_node *above = delta->parent->guest.node;

		if (above && above->keeps_git_snapshot && git_is_state_name(delta->name))
			return true;
	}
	return false;
}

static bool stays(const struct delta *delta)
{
	return (delta->differs && delta->fate == FATE_KEEP && !delta_is_implied(delta)) ||
	       delta->base_of_rest.mode || delta->held;
}

static bool has_remainder(const struct review *review, const struct delta *top)
{
	if (lies_in_kept_snapshot(top))
		return false;
	for_each_delta_in(delta, review, top->index, top->end) {
		if (stays(delta))
			return true;
	}
	return false;
}

static int copy_into_layer(struct builder *builder, const struct merged_file *file,
			   struct layer_node *node)
{
	scoped_fd source = HOST_FD_NONE;
	int err = merged_open(&builder->review->merged, file, &source);

	if (err == -EACCES)
		node->state.withheld = true;
	if (err < 0)
		return err == -EACCES ? 0 : err;
	return layer_add_content(builder->layer, node, source, file->size, file->mtime);
}

/* For a file of the host's that the guest sees under another name. */
static int adopt_file(struct builder *builder, const struct merged_file *file,
		      struct layer_node **out)
{
	scoped_free char *link = NULL;
	ssize_t length = S_ISLNK(file->mode)
				 ? merged_read(&builder->review->merged, file, PATH_MAX, &link)
				 : 0;

	if (length < 0)
		return (int)length;
	*out = layer_add_node(builder->layer, file->mode, link);
	(*out)->origin = layer_add_path(builder->layer, file->host);
	(*out)->state.attr.size = file->size;
	(*out)->state.withheld = file->withheld && S_ISREG(file->mode);
	return S_ISREG(file->mode) && !file->withheld ? copy_into_layer(builder, file, *out) : 0;
}

/*
 * What stays in it gets its name anew, perhaps in another node. An anchor that has been moved out
 * of a snapshot has the bases of that, and so is left as if the guest had removed it.
 */
static void empty_directory(const struct delta *delta)
{
	struct layer_node *directory = delta->guest.node;

	/* What was too deep to be listed stays. */
	if (!directory || !directory->is_directory || delta->refusal || !delta->parent ||
	    lies_in_kept_snapshot(delta) ||
	    (directory->origin && text_equal(delta->guest.host, delta->path)))
		return;
	directory->holds_changes = false;
	for_each_layer_entry(entry, directory) {
		if (!directory->origin)
			layer_restore_name(entry);
		else if (layer_shown(entry))
			layer_set_name(entry, NULL,
				       (struct record_name){true, entry->covers || entry->anchor});
	}
}

static int node_for(struct builder *builder, const struct delta *delta, struct layer_node **out)
{
	const struct merged_file *guest = &delta->guest;

	*out = guest->node;
	if (S_ISDIR(guest->mode)) {
		/* Guests may be inside, so it keeps its id. */
		if (!guest->node || guest->node->origin)
			*out = layer_add_node(builder->layer, guest->mode, NULL);
		(*out)->state.attr.mode = guest->mode;
		(*out)->state.attr.links = 1;
		return 0;
	}
	if (!guest->mode)
		*out = delta->held;
	else if (guest->node && (!guest->host || merged_is_metacopy(guest)))
		guest->node->state.attr.mode = guest->mode;
	if (guest->node && merged_is_metacopy(guest)) {
		/* The mode may be that of the file which it replaces; see base_find(). */
		guest->node->state.own_mode |=
			guest->host &&
			guest->mode != walker_mode(&builder->review->merged.walker, guest->host);
		return 0;
	}
	if (guest->host)
		return adopt_file(builder, guest, out);
	if (guest->node && delta->from)
		guest->node->origin = delta->from->fate == FATE_KEEP
					      ? layer_add_path(builder->layer, delta->from->path)
					      : NULL;
	return 0;
}

/* The guest sees the host's present file under a new name, which is to get a copy of it. */
static bool is_moved_whole(const struct delta *delta)
{
	return delta->to && delta->to->guest.host && stays(delta->to) &&
	       (!merged_is_metacopy(&delta->to->guest) || metacopy_carries(delta));
}

/* Finds the base of what stays, over the host as it will be. `out->mode` stays 0 for none. */
static int next_baseline(struct review *review, const struct delta *delta, struct baseline *out)
{
	const struct merged_file host = delta_host_side(delta);
	const struct baseline *then = delta->baseline;

	if (delta->fate == FATE_APPLY)
		return base_store(review,
				  delta->base_of_rest.mode ? &delta->base_of_rest : &delta->guest,
				  NULL, out);
	/* A conflict stays one, and so does a copy that is open and that the host has overtaken. */
	if (delta->host_changed && !is_moved_whole(delta) &&
	    (delta->differs || base_is_guests(review, delta))) {
		*out = then ? *then : *out;
		return 0;
	}
	*out = delta->host;
	if (then && !delta->host_changed && (then->content || then->has_digest)) {
		out->content = then->content;
		out->digest = then->digest;
		out->has_digest = then->has_digest;
		out->has_markers = then->has_markers;
	} else if (host.mode && (delta->guest.mode || then) && !delta->ignored &&
		   !metacopy_carries(delta)) {
		const int err = base_store(review, &host, &delta->host, out);

		out->has_markers = then && then->has_markers;
		return err;
	}
	return 0;
}

static int keep_baseline(struct builder *builder, const struct delta *delta,
			 struct layer_entry *entry)
{
	struct baseline baseline = {0};
	const int err = next_baseline(builder->review, delta, &baseline);

	baseline.altered = baseline.withheld && delta->baseline && delta->baseline->altered;
	layer_set_baseline(entry, baseline.mode ? &baseline : NULL);
	return err;
}

static void keep_mode(struct builder *builder, const struct delta *delta, struct layer_node *anchor)
{
	struct statx status;

	if (!delta->differs || delta->fate != FATE_KEEP || !delta->host.mode ||
	    walker_stat(&builder->review->merged.walker, delta->path, &status) < 0)
		return;
	layer_note_change_in(anchor);
	anchor->state.own_mode = true;
	anchor->state.attr = (struct attributes){.mode = delta->guest.mode,
						 .uid = status.stx_uid,
						 .gid = status.stx_gid,
						 .links = 1};
}

static int keep_name(struct builder *builder, const struct delta *delta, struct directories parent,
		     struct directories *out)
{
	struct layer_entry *origin =
		parent.anchor ? layer_add_entry(builder->layer, parent.anchor, delta->name) : NULL;
	mode_t on_host = delta->fate == FATE_APPLY ? delta->guest.mode : delta->host.mode;

	/* The host may yet make such a directory too, and its objects must then be seen. */
	if (delta->role == ROLE_OBJECT && !on_host && S_ISDIR(delta->guest.mode))
		on_host = delta->guest.mode;
	out->anchor = origin && S_ISDIR(on_host) ? layer_add_anchor(builder->layer, origin) : NULL;
	out->shown = out->anchor;
	if (out->anchor && S_ISDIR(delta->guest.mode)) {
		keep_mode(builder, delta, out->anchor);
		return 0;
	}

	int err = node_for(builder, delta, &out->shown);

	if (err == 0 && origin)
		err = keep_baseline(builder, delta, origin);
	if (err < 0)
		return review_fail(builder->review, err, "keep", delta->label);
	if (parent.shown)
		layer_change_name(layer_add_entry(builder->layer, parent.shown, delta->name),
				  out->shown, on_host != 0);
	if (!S_ISDIR(delta->guest.mode))
		out->shown = NULL;
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the list is. */
static int keep_children(struct builder *builder, const struct delta *directory,
			 struct directories here)
{
	const struct review *review = builder->review;
	int err = 0;

	for (size_t i = directory->index + 1; i < directory->end && err == 0;
	     i = review->deltas[i]->end) {
		struct directories below;

		if (!has_remainder(review, review->deltas[i]))
			continue;
		err = keep_name(builder, review->deltas[i], here, &below);
		if (err == 0)
			err = keep_children(builder, review->deltas[i], below);
	}
	return err;
}

/* A file that left the project with its directory has only the host's content, which is to go. */
static int keep_moved_out(struct builder *builder, const char *path)
{
	struct merged_tree *merged = &builder->review->merged;
	scoped_merged_file root = {0};
	scoped_merged_file file = {0};
	struct layer_node *node = NULL;

	merged_scratch_root(merged, &root);
	if (merged_below(merged, &root, path, &file) < 0 || !file.host || file.node ||
	    S_ISDIR(file.mode))
		return 0;

	int err = adopt_file(builder, &file, &node);

	if (err < 0)
		return review_fail(builder->review, err, "keep", path);
	layer_change_name(layer_add_path(builder->layer, file.host), node, true);
	return 0;
}

static void keep_snapshot(struct layer *layer, struct layer_node *git_dir)
{
	const struct layer_entry *worktrees = layer_entry(layer, git_dir, "worktrees");

	git_dir->keeps_git_snapshot = git_dir->state.has_git_snapshot;
	if (!worktrees || !worktrees->anchor)
		return;
	for_each_layer_entry(entry, worktrees->anchor) {
		if (entry->anchor)
			entry->anchor->keeps_git_snapshot = entry->anchor->state.has_git_snapshot;
	}
}

/* If any part of a snapshot stays, all of it does, with those of the linked worktrees. */
static void choose_snapshots(struct review *review)
{
	for_each_layer_node(node, review->merged.layer)
		node->keeps_git_snapshot = false;
	for_each_delta(delta, review) {
		const struct delta *git_dir = stays(delta) ? delta_snapshot(delta) : NULL;

		if (!git_dir)
			continue;
		keep_snapshot(review->merged.layer, git_dir->guest.node);
		if (git_dir->parent && text_equal(git_dir->parent->name, "worktrees") &&
		    git_dir->parent->parent && git_dir->parent->parent->guest.node)
			keep_snapshot(review->merged.layer, git_dir->parent->parent->guest.node);
	}
}

/* The host has no file at the old name, so there is no delta for it. */
static void keep_lost_source(struct layer *layer, const struct delta *delta)
{
	struct layer_entry *source = layer_add_path(layer, delta->lost_source->path);

	if (source->changed)
		return;
	layer_change_name(source, NULL, true);
	layer_set_baseline(source, &delta->lost_source->baseline);
	delta->guest.node->origin = source;
}

static int keep_metacopy(struct review *review, const struct metacopy *metacopy)
{
	if (!metacopy->origin || metacopy->node->names == 0 || !metacopy->node->is_reachable)
		return 0;

	const struct delta *source = delta_find(review, metacopy->origin);

	/* The host may yet bring back a file that it has taken away. */
	if (source ? source->fate != FATE_KEEP || !stays(source)
		   : walker_mode(&review->merged.walker, metacopy->origin) != 0)
		return metacopy_fill(review, metacopy);
	metacopy_keep(review, metacopy);
	return 0;
}

int remainder_build(struct review *review)
{
	struct builder builder = {review, review->merged.layer};
	scoped_metacopies metacopies = {0};
	int err = metacopies_list(review, &metacopies);

	choose_snapshots(review);
	for (size_t i = 0; i < review->outside.files.count && err == 0; i++)
		err = keep_moved_out(&builder, review->outside.files.items[i]);
	for (size_t i = 0; i < review->count; i = review->deltas[i]->end)
		layer_forget(layer_directory(builder.layer, review->deltas[i]->path));
	for_each_delta(delta, review)
		empty_directory(delta);
	for (size_t i = 0; i < review->count && err == 0; i = review->deltas[i]->end) {
		struct layer_node *anchor = layer_directory(builder.layer, review->deltas[i]->path);

		keep_mode(&builder, review->deltas[i], anchor);
		err = keep_children(&builder, review->deltas[i],
				    (struct directories){anchor, anchor});
	}
	for_each_delta(delta, review) {
		if (err == 0 && delta->lost_source && stays(delta))
			keep_lost_source(builder.layer, delta);
	}
	layer_mark_reachable(builder.layer);
	for (size_t i = 0; i < metacopies.count && err == 0; i++)
		err = keep_metacopy(review, &metacopies.items[i]);
	return err;
}
