#include "review/settle.h"

#include "base/path.h"
#include "base/scoped.h"
#include "review/base.h"
#include "review/edit.h"
#include "review/index.h"
#include "review/metacopies.h"

static bool lacks_base(const struct delta *delta)
{
	const struct baseline *then = delta->baseline;

	return delta->differs && !metacopy_carries(delta) && !delta->ignored && !delta->role &&
	       then && !then->content && !then->has_digest && !delta->host.withheld &&
	       (S_ISREG(then->mode) || S_ISLNK(then->mode)) && then->size <= MOST_HASHED_BYTES &&
	       baseline_holds(then, &delta->host);
}

static bool is_only_refreshed(struct review *review, const struct delta *delta)
{
	return delta->role == ROLE_INDEX &&
	       index_files_equivalent(&review->merged, delta->parent, &delta->base, &delta->guest);
}

/* New objects count too: their directories may hide some of the host's. */
static bool holds_work(struct review *review, const char *git_dir)
{
	const struct delta *directory = delta_find(review, git_dir);

	if (!directory)
		return false;
	for_each_delta_below(delta, review, directory) {
		if (delta->role == ROLE_OBJECT ||
		    (delta->differs && delta_snapshot(delta) && !is_only_refreshed(review, delta)))
			return true;
	}
	return false;
}

/* A linked worktree's goes with its repository's. */
static void list_idle_snapshots(struct review *review, struct text_list *out)
{
	for_each_layer_node(node, review->merged.layer) {
		const struct layer_entry *above =
			node->origin ? node->origin->parent->origin : NULL;

		if (!node->state.has_git_snapshot || !node->origin || node->origin->changed ||
		    (above && text_equal(above->name, "worktrees")))
			continue;

		scoped_free char *path = layer_host_path(node->origin);

		if (path && !holds_work(review, path))
			text_list_add(out, move_pointer(&path));
	}
}

bool settle_is_due(struct review *review)
{
	scoped_list snapshots = {0};

	for_each_delta(delta, review) {
		if (lacks_base(delta))
			return true;
	}
	list_idle_snapshots(review, &snapshots);
	return snapshots.count > 0;
}

static int keep_base(struct review *review, const struct delta *delta)
{
	struct layer *layer = review->merged.layer;
	scoped_free char *parent = path_parent(delta->path);
	struct layer_entry *entry = layer_entry(layer, layer_directory(layer, parent), delta->name);
	struct baseline baseline;
	const int err = base_store(review, &delta->base, delta->baseline, &baseline);

	if (err < 0)
		return review_fail(review, err, "keep a copy of", delta->label);
	if (entry)
		layer_set_baseline(entry, &baseline);
	return 0;
}

int settle(struct review *review)
{
	scoped_list snapshots = {0};

	for_each_delta(delta, review) {
		const int err = lacks_base(delta) ? keep_base(review, delta) : 0;

		if (err < 0)
			return err;
	}
	list_idle_snapshots(review, &snapshots);
	for (size_t i = 0; i < snapshots.count; i++)
		edit_drop_git_snapshot(review, snapshots.items[i]);
	return 0;
}
