#include "review/hard_links.h"

#include "base/path.h"
#include "layer/edit.h"
#include "review/content.h"

struct search {
	struct review *review;
	struct id_map wanted; /* the host's file -> its copy */
	size_t missing;
};

/* Only the mode and the content count, as they do for a change. */
static bool equals_base(struct merged_tree *merged, struct layer_node *node)
{
	const struct baseline *baseline = node->origin->baseline;
	struct merged_file copy = {.mode = node->state.attr.mode, .node = node};
	struct merged_file base;
	struct statx status;

	if (!baseline || baseline->mode != copy.mode ||
	    scratch_stat(merged->layer->scratch, scratch_content(node->state.backing), &status) < 0)
		return false;
	copy.size = status.stx_size;
	merged_base(merged, baseline, &base);
	return base.backing &&
	       (base.backing == node->state.backing || content_equal(merged, &base, &copy));
}

static void consider(struct search *search, struct layer_node *node)
{
	struct merged_tree *merged = &search->review->merged;
	scoped_free char *path = layer_host_path(node->origin);
	scoped_free char *directory = path ? path_parent(path) : NULL;
	struct statx status;

	if (!path || !path_within(path, search->review->sandbox->info.target) ||
	    (node->names == 1 && node->origin->node == node && equals_base(merged, node)) ||
	    walker_stat(&merged->walker, directory, &status) < 0)
		return;
	if (id_map_put(&search->wanted, (struct file_id){file_id_of(&status).device, node->inode},
		       node) < 0)
		must_have(NULL);
	search->missing += node->unseen_names;
}

/* Inode numbers are used again. Without a time of birth, only an untouched file is sure. */
static bool is_original(const struct layer_node *node, const struct statx *status)
{
	const struct baseline *baseline = node->origin->baseline;

	if ((status->stx_mode & S_IFMT) != node->type || status->stx_nlink < 2 || !baseline)
		return false;
	return status->stx_mask & STATX_BTIME
		       ? same_time(node->birth, time_of(status->stx_btime))
		       : same_time(baseline->ctime, time_of(status->stx_ctime));
}

static void add_name(struct search *search, struct layer_node *node, const char *path,
		     const struct statx *status)
{
	struct merged_tree *merged = &search->review->merged;
	const struct baseline now = baseline_of(status);
	struct baseline baseline = *node->origin->baseline;
	const bool host_has_base = baseline_holds(&baseline, &now);

	/* A name that is withheld is a file of its own to guests. */
	if (baseline.withheld || withheld_covers(merged, path, status) ||
	    (!host_has_base && equals_base(merged, node)))
		return;
	if (host_has_base || baseline.content == node->state.backing)
		baseline.content = 0;

	struct layer_entry *entry = layer_add_path(merged->layer, path);

	layer_set_baseline(entry, &baseline);
	layer_change_name(entry, node, true);
	search->missing--;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the host's own tree. */
static void search_in(struct search *search, const char *directory, const struct layer_node *anchor)
{
	struct merged_tree *merged = &search->review->merged;
	scoped_list names = {0};

	walker_list(&merged->walker, directory, &names);
	for (size_t i = 0; i < names.count && search->missing > 0; i++) {
		const struct layer_entry *entry =
			layer_entry(merged->layer, anchor, names.items[i]);
		scoped_free char *path = path_join(directory, names.items[i]);
		struct statx status;

		if ((entry && entry->changed &&
		     !(entry->anchor && layer_is_moved(entry->anchor))) ||
		    walker_stat(&merged->walker, path, &status) < 0 ||
		    same_file(file_id_of(&status), merged->hidden))
			continue;

		struct layer_node *node = id_map_get(&search->wanted, file_id_of(&status));

		if (S_ISDIR(status.stx_mode))
			search_in(search, path, entry ? entry->anchor : NULL);
		else if (node && is_original(node, &status))
			add_name(search, node, path, &status);
	}
}

void hard_links_complete(struct review *review)
{
	const char *target = review->sandbox->info.target;
	struct layer *layer = review->merged.layer;
	struct search search = {review, {.seed = layer->seed}, 0};

	for_each_layer_node(node, layer) {
		if (target && node->unseen_names > 0 && node->origin)
			consider(&search, node);
	}
	if (search.missing > 0)
		search_in(&search, target, layer_directory(layer, target));
	/* Whatever names are left lie outside the project. */
	for (size_t i = 0; i < search.wanted.capacity; i++) {
		struct layer_node *node = search.wanted.slots[i].value;

		if (node)
			node->unseen_names = 0;
	}
	id_map_free(&search.wanted);
}
