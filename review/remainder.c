/*
 * What a sandbox keeps after an apply. Applying moves the host's files about under the layer, so
 * the project's part of it is forgotten and made anew from the deltas that stay, as plain changes
 * that lean on no moved directory. The rest, such as the home, is not touched.
 */
#include <fcntl.h>
#include <unistd.h>

#include "layer/edit.h"
#include "review/transaction.h"

struct builder {
	struct review *review;
	struct layer *layer;
	bool made_copies;
};

/* One path, as the guest will see it and as the host will have it. Either may be NULL. */
struct directories {
	struct layer_node *shown;
	struct layer_node *anchor;
};

static bool has_remainder(const struct review *review, const struct delta *top)
{
	for_each_delta_in(delta, review, top->index, top->end) {
		if (delta->differs && delta->fate == FATE_KEEP && !delta_is_implied(delta))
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
	builder->made_copies = true;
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

static int node_for(struct builder *builder, const struct delta *delta, struct layer_node **out)
{
	const struct merged_file *guest = &delta->guest;

	*out = guest->node;
	if (S_ISDIR(guest->mode)) {
		/* What was too deep to be listed stays as it is. */
		if (!delta->refusal || !guest->node || guest->node->origin)
			*out = layer_add_node(builder->layer, guest->mode, NULL);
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

/* A conflict stays one. Without, the guest's change is to the host's file as that is now. */
static void keep_baseline(const struct delta *delta, struct layer_entry *entry)
{
	const struct baseline *kept = delta->host_changed ? delta->baseline : &delta->host;

	if (kept && kept->mode)
		layer_set_baseline(entry, kept);
}

static void keep_mode(struct builder *builder, const struct delta *delta, struct layer_node *anchor)
{
	struct statx status;

	if (!delta->differs || delta->fate != FATE_KEEP ||
	    walker_stat(&builder->review->merged.walker, delta->path, &status) < 0)
		return;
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

	out->anchor = origin && S_ISDIR(on_host) ? layer_add_anchor(builder->layer, origin) : NULL;
	out->shown = out->anchor;
	if (out->anchor && S_ISDIR(delta->guest.mode)) {
		keep_mode(builder, delta, out->anchor);
		return 0;
	}

	int err = node_for(builder, delta, &out->shown);

	if (err < 0)
		return review_fail(builder->review, err, "keep", delta->label);
	if (origin)
		keep_baseline(delta, origin);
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

int remainder_build(struct review *review)
{
	struct builder builder = {review, review->merged.layer, false};
	int err = 0;

	for (size_t i = 0; i < review->outside.files.count && err == 0; i++)
		err = keep_moved_out(&builder, review->outside.files.items[i]);
	for (size_t i = 0; i < review->count; i = review->deltas[i]->end)
		layer_forget(layer_directory(builder.layer, review->deltas[i]->path));
	for (size_t i = 0; i < review->count && err == 0; i = review->deltas[i]->end) {
		struct layer_node *anchor = layer_directory(builder.layer, review->deltas[i]->path);

		keep_mode(&builder, review->deltas[i], anchor);
		err = keep_children(&builder, review->deltas[i],
				    (struct directories){anchor, anchor});
	}
	if (err == 0 && builder.made_copies)
		err = (int)checked(syncfs(review->sandbox->directory.raw));
	return err;
}
