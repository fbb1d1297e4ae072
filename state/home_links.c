#include "state/home_links.h"

#include "base/directory.h"
#include "base/path.h"
#include "base/scoped.h"
#include "layer/edit.h"
#include "state/home_merge.h"

struct search {
	struct layer *layer;
	struct id_map wanted; /* from the inode in the home to its changed copy */
	int found;
};

struct place {
	struct search *search;
	struct host_fd directory;
	const char *path; /* inside the sandbox */
	int depth;
};

bool home_file_is_as_seen(const struct baseline *seen, const struct statx *present)
{
	if (!seen || seen->inode != present->stx_ino || seen->size != present->stx_size ||
	    seen->mode != present->stx_mode || !same_time(seen->mtime, time_of(present->stx_mtime)))
		return false;

	/* Each link changes the ctime. A file that was born by then has not reused the inode. */
	const struct timespec birth = time_of(present->stx_btime);
	const bool is_older = birth.tv_sec == seen->ctime.tv_sec
				      ? birth.tv_nsec <= seen->ctime.tv_nsec
				      : birth.tv_sec < seen->ctime.tv_sec;

	return same_time(seen->ctime, time_of(present->stx_ctime)) ||
	       ((present->stx_mask & STATX_BTIME) && is_older);
}

static bool has_other_names(const struct layer_node *node, const char *top)
{
	if (node->is_directory || !node->origin || !node->origin->baseline ||
	    node->state.attr.links <= node->names || (S_ISREG(node->type) && !node->state.backing))
		return false;

	scoped_free char *path = layer_host_path(node->origin);

	return path && path_below(path, top);
}

static void add_name(struct search *search, const char *path, const struct statx *status)
{
	struct layer_node *node = id_map_get(&search->wanted, (struct file_id){0, status->stx_ino});

	if (!node || !home_file_is_as_seen(node->origin->baseline, status))
		return;

	struct layer_entry *entry = layer_add_path(search->layer, path);

	if (entry->changed)
		return;
	layer_set_baseline(entry, node->origin->baseline);
	layer_change_name(entry, node, true);
	search->found++;
}

/* NOLINTNEXTLINE(misc-no-recursion): HOME_DEPTH bounds it. */
static int search_in(const struct place *place)
{
	scoped_list names = {0};
	int err = directory_list(place->directory, &names);

	for (size_t i = 0; i < names.count && err == 0; i++) {
		scoped_free char *path = path_join(place->path, names.items[i]);
		scoped_fd below = HOST_FD_NONE;
		struct statx status;

		err = stat_name(place->directory, names.items[i], &status);
		if (err == 0 && !S_ISDIR(status.stx_mode))
			add_name(place->search, path, &status);
		else if (err == 0 && place->depth < HOME_DEPTH)
			err = directory_open(place->directory, names.items[i], &below);
		if (host_fd_valid(below))
			err = search_in(
				&(struct place){place->search, below, path, place->depth + 1});
	}
	return err;
}

int home_links_complete(struct layer *layer, struct host_fd home, const char *top)
{
	struct search search = {.layer = layer, .wanted.seed = layer->seed};
	int err = 0;

	for_each_layer_node(node, layer) {
		if (err == 0 && has_other_names(node, top))
			err = id_map_put(&search.wanted, (struct file_id){0, node->inode}, node);
	}
	if (err == 0 && search.wanted.count > 0)
		err = search_in(&(struct place){&search, home, top, 0});
	id_map_free(&search.wanted);
	return err < 0 ? err : search.found;
}
