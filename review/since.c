/*
 * Walks the checkpoint's tree and the sandbox's together. Both lie over the host as it is now, so
 * where they show the same directory of the host's, their journals name all that can differ.
 */
#include "review/since.h"

#include <string.h>

#include "base/hash.h"
#include "base/path.h"
#include "review/content.h"
#include "state/checkpoint.h"
#include "state/denied.h"

enum {
	DEEPEST = 512
};

struct walk {
	struct review *review;
	struct merged_tree *then;
};

static bool show_one_directory(const struct merged_file *left, const struct merged_file *right)
{
	return left->host && right->host && text_equal(left->host, right->host) &&
	       S_ISDIR(left->mode) && S_ISDIR(right->mode) &&
	       left->hides_host == right->hides_host &&
	       (left->node && left->node->state.has_git_snapshot) ==
		       (right->node && right->node->state.has_git_snapshot);
}

static int list_names(const struct walk *walk, const struct delta *directory,
		      struct text_list *names)
{
	int err = 0;

	if (show_one_directory(&directory->base, &directory->guest)) {
		merged_list_changed(&directory->base, names);
		merged_list_changed(&directory->guest, names);
	} else {
		err = merged_list(walk->then, &directory->base, names)
			      ?: merged_list(&walk->review->merged, &directory->guest, names);
	}
	names_sort_unique(names);
	return err;
}

/* As in collect.c, neither a FIFO nor a directory of the view's own is a part of the project. */
static int find_side(struct review *review, struct merged_tree *merged,
		     const struct merged_file *directory, const char *name, struct merged_file *out)
{
	const int err = merged_child(merged, directory, name, out);
	const struct layer_node *node = out->node;

	if (is_special(out->mode) || (node && node->is_directory && node->origin && !out->host))
		merged_free(out);
	if (out->host && !S_ISDIR(out->mode) && !review_covers(review, out->host))
		out->withheld = true;
	return err;
}

/* The host may have edited a file since the guest changed it, and that must not look reverted. */
static void prefer_base(struct review *review, struct delta *delta)
{
	const struct layer_entry *entry =
		layer_entry(review->merged.layer, delta->parent->guest.node, delta->name);
	struct merged_file kept;

	if (!S_ISREG(delta->base.mode) || delta->base.node || delta->base.withheld || !entry ||
	    !entry->baseline || !S_ISREG(entry->baseline->mode) ||
	    !show_one_directory(&delta->parent->base, &delta->parent->guest))
		return;
	merged_base(&review->merged, entry->baseline, &kept);
	if (!kept.backing)
		return;
	merged_free(&delta->base);
	delta->base = kept;
}

static bool share_backing_file(const struct walk *walk, const struct delta *delta)
{
	const struct layer_node *before = delta->base.node;
	const struct layer_node *after = delta->guest.node;
	struct statx then;
	struct statx now;

	return before && after && before->state.backing && after->state.backing &&
	       scratch_stat(walk->then->layer->scratch, scratch_content(before->state.backing),
			    &then) == 0 &&
	       scratch_stat(walk->review->merged.layer->scratch,
			    scratch_content(after->state.backing), &now) == 0 &&
	       same_file(file_id_of(&then), file_id_of(&now));
}

static bool differs(const struct walk *walk, const struct delta *delta)
{
	if (carried_mode(delta->base.mode) != carried_mode(delta->guest.mode))
		return true;
	if (!delta->base.mode || S_ISDIR(delta->base.mode) ||
	    (merged_is_lost(&delta->base) && merged_is_lost(&delta->guest)))
		return false;
	return !share_backing_file(walk, delta) &&
	       !content_equal(&walk->review->merged, &delta->base, &delta->guest);
}

static void note_earlier_side(struct delta *delta)
{
	delta->host = (struct baseline){.mode = delta->base.mode,
					.size = delta->base.size,
					.mtime = delta->base.mtime,
					.withheld = delta->base.withheld};
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it. */
static int compare_name(const struct walk *walk, struct delta *parent, const char *name,
			unsigned depth);

static int compare_directory(const struct walk *walk, struct delta *directory, unsigned depth)
{
	struct review *review = walk->review;
	scoped_list names = {0};
	int err = list_names(walk, directory, &names);

	if (err == -EACCES)
		directory->refusal = "you may not read the host's directory";
	else if (depth > DEEPEST && names.count > 0)
		directory->refusal = "it holds directories more than 512 deep";
	if (directory->refusal)
		return 0;
	for (size_t i = 0; i < names.count && err == 0; i++)
		err = compare_name(walk, directory, names.items[i], depth + 1);
	directory->end = review->count;
	return err < 0 ? review_fail(review, err, "compare", directory->path) : 0;
}

static int compare_name(const struct walk *walk, struct delta *parent, const char *name,
			unsigned depth)
{
	struct review *review = walk->review;
	struct delta *delta = must_have(calloc(1, sizeof(*delta)));

	delta->parent = parent;
	delta->path = path_join(parent->path, name);
	delta->label =
		text_equal(parent->label, ".") ? text_copy(name) : path_join(parent->label, name);

	int err = review_append(review, delta);

	/* A target inside its own repository has a list of its own. */
	if (err == 0 && !text_equal(delta->path, review->sandbox->info.target))
		err = find_side(review, walk->then, &parent->base, name, &delta->base)
			      ?: find_side(review, &review->merged, &parent->guest, name,
					   &delta->guest);
	if (err < 0)
		return err;
	delta->base.elsewhere = walk->then;
	prefer_base(review, delta);
	note_earlier_side(delta);
	if (S_ISDIR(delta->base.mode) || S_ISDIR(delta->guest.mode))
		err = compare_directory(walk, delta, depth);
	delta->differs = delta->refusal || differs(walk, delta);
	if (err == 0 && !delta->differs && delta->end == delta->index + 1)
		review_drop_last(review);
	return err;
}
/* NOLINTEND(misc-no-recursion) */

static int compare_part(const struct walk *walk, const char *path, const char *label)
{
	struct review *review = walk->review;
	struct delta *top = must_have(calloc(1, sizeof(*top)));

	top->path = text_copy(path);
	top->label = text_copy(label);

	const int err = review_append(review, top) ?: merged_part(walk->then, path, &top->base)
						   ?: merged_part(&review->merged, path, &top->guest);

	if (err < 0)
		return review_fail(review, err, "read", path);
	note_earlier_side(top);
	top->differs = differs(walk, top);
	return compare_directory(walk, top, 0);
}

/* What stays the same when a file is renamed: the host's path that it came from, or its inode. */
static struct file_id identify(const struct review *review, const struct delta *delta,
			       const struct merged_file *file)
{
	const struct layer_node *node = file->node;
	scoped_free char *origin =
		node ? layer_host_path(node->origin) : text_copy(file->host ?: delta->path);

	if (node && !origin)
		return (struct file_id){0, node->inode};
	return (struct file_id){1, hash_bytes(origin, strlen(origin), review->merged.layer->seed)};
}

static void pair_renames(struct review *review)
{
	__attribute__((cleanup(id_map_free))) struct id_map removed = {
		.seed = review->merged.layer->seed};

	for_each_delta(delta, review) {
		if (!delta->guest.mode && !S_ISDIR(delta->base.mode) &&
		    id_map_put(&removed, identify(review, delta, &delta->base), delta) < 0)
			must_have(NULL);
	}
	for_each_delta(delta, review) {
		if (delta->base.mode || S_ISDIR(delta->guest.mode))
			continue;

		struct delta *source = id_map_get(&removed, identify(review, delta, &delta->guest));

		if (source && !source->to && !((source->base.mode ^ delta->guest.mode) & S_IFMT)) {
			delta->from = source;
			source->to = delta;
		}
	}
}

/* The sandbox's rules of today hold for the checkpoint too. */
static int open_checkpoint(struct review *review, struct since *since)
{
	since->path = checkpoint_path(review->sandbox, since->label);
	since->merged = (struct merged_tree){.sandbox_path = since->path,
					     .walker = WALKER_NONE,
					     .hidden = review->merged.hidden,
					     .had_dotenv = review->merged.had_dotenv};
	deny_rules_load(review->sandbox->directory, &since->merged.deny_rules);
	return checkpoint_open_layer(review->sandbox, since->label, &since->merged.layer,
				     review->problem);
}

int since_compare(struct review *review, struct since *since)
{
	const struct info *info = &review->sandbox->info;
	const struct walk walk = {review, &since->merged};
	int err = open_checkpoint(review, since);

	review->since = since->label;
	if (err == 0 && info->target)
		err = compare_part(&walk, info->target, ".");
	if (err == 0 && info->repository && !path_within(info->repository, info->target))
		err = compare_part(&walk, info->repository, ".git");
	if (err < 0)
		return err;
	pair_renames(review);
	review_classify(review);
	return 0;
}

void since_close(struct since *since)
{
	if (!since->path)
		return;
	walker_reset(&since->merged.walker);
	layer_close(&since->merged.layer);
	withheld_free(&since->merged);
	deny_rules_free(&since->merged.deny_rules);
	text_replace(&since->path, NULL);
}
