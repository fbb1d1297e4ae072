#include "review/edit.h"

#include "base/path.h"
#include "base/scoped.h"
#include "base/stat.h"
#include "layer/edit.h"
#include "layer/git_state.h"
#include "review/base.h"
#include <string.h>

enum {
	DEEPEST_STATE = 32
};

static const char *part_of(const struct review *review, const char *path)
{
	const struct info *info = &review->sandbox->info;

	return path_within(path, info->target) ? info->target : info->repository;
}

static bool lies_in_snapshot(const struct layer_entry *entry)
{
	for (; entry; entry = entry->parent->origin) {
		if (entry->parent->state.has_git_snapshot && git_is_state_name(entry->name))
			return true;
	}
	return false;
}

/* What the entry would show if it were no change. */
static mode_t mode_below(struct review *review, const struct layer_entry *entry, const char *path)
{
	if (entry->changed)
		return entry->covers ? S_IFREG : 0;
	if (!entry->parent->origin && entry->parent->id != ROOT_ID)
		return 0;
	return lies_in_snapshot(entry) ? 0 : walker_mode(&review->merged.walker, path);
}

/* An anchor serves even where the host has nothing yet, and then shows what the host adds. */
static struct layer_node *enter(struct review *review, struct layer_entry *entry, const char *path)
{
	struct layer *layer = review->merged.layer;
	struct layer_node *shown = layer_shown(entry);
	const mode_t below = mode_below(review, entry, path);

	if (shown && shown->is_directory)
		return shown;
	if (!entry->changed && entry->parent->origin && (!below || S_ISDIR(below)))
		return layer_add_anchor(layer, entry);
	shown = layer_add_node(layer, S_IFDIR | 0755, NULL);
	layer_change_name(entry, shown, below != 0);
	return shown;
}

/* The entry that the guest's path leads to. Directories on the way are made if need be. */
static struct layer_entry *make_way(struct review *review, const char *path)
{
	struct layer *layer = review->merged.layer;
	const char *top = part_of(review, path);
	struct layer_node *directory =
		text_equal(top, "/") ? layer->root
				     : layer_add_anchor(layer, layer_add_path(layer, top));
	scoped_free char *way = text_copy(path);
	char *name = way + (path_relative(path, top) - path);

	for (char *slash; (slash = strchr(name, '/')); name = slash + 1) {
		*slash = '\0';
		directory = enter(review, layer_add_entry(layer, directory, name), way);
		*slash = '/';
	}
	return layer_add_entry(layer, directory, name);
}

struct layer_entry *edit_find(struct review *review, const char *path)
{
	struct layer *layer = review->merged.layer;
	const char *top = part_of(review, path);
	struct layer_node *directory = layer_directory(layer, top);
	scoped_free char *names = text_copy(path_relative(path, top));
	struct layer_entry *entry = NULL;

	for (char *rest = names; rest; directory = entry ? layer_shown(entry) : NULL)
		entry = layer_entry(layer, directory, strsep(&rest, "/"));
	return entry;
}

static int set_base(struct review *review, struct layer_entry *entry, const char *path,
		    const struct merged_file *base)
{
	scoped_merged_file host = {0};
	struct statx status = {0};
	struct baseline baseline = {0};
	int err = base ? 0 : walker_stat(&review->merged.walker, path, &status);
	const struct baseline now = baseline_of(&status);

	host = (struct merged_file){.mode = now.mode, .size = now.size, .host = text_copy(path)};
	if (err == 0 && (base ? base : &host)->mode)
		err = base_store(review, base ? base : &host, base ? NULL : &now, &baseline);
	layer_set_baseline(entry, baseline.mode ? &baseline : NULL);
	return err;
}

int edit_set_base(struct review *review, const char *path, const struct merged_file *base)
{
	struct layer_entry *entry = edit_find(review, path);

	if (!entry || !entry->changed)
		return 0;
	entry->covers |= base && base->mode;
	return set_base(review, entry, path, base);
}

static int put_node(struct review *review, const char *path, struct layer_node *node,
		    const struct merged_file *base)
{
	struct layer_entry *entry = make_way(review, path);
	const bool is_rebased = !entry->changed || !lies_in_snapshot(entry) || base;
	const bool covers = mode_below(review, entry, path) || (base && base->mode) ||
			    (!lies_in_snapshot(entry) && walker_mode(&review->merged.walker, path));

	layer_change_name(entry, node, covers);
	return is_rebased && (covers || base) ? set_base(review, entry, path, base) : 0;
}

static int copy_of(struct review *review, const struct merged_file *file, struct layer_node **out)
{
	struct layer *layer = review->merged.layer;
	scoped_free char *link = NULL;
	scoped_fd source = HOST_FD_NONE;
	const ssize_t result = S_ISLNK(file->mode)
				       ? merged_read(&review->merged, file, PATH_MAX, &link)
			       : S_ISREG(file->mode) ? merged_open(&review->merged, file, &source)
						     : 0;

	if (result < 0 || !file->mode)
		return (int)result;
	*out = layer_add_node(layer, file->mode, link);
	return S_ISREG(file->mode)
		       ? layer_add_content(layer, *out, source, file->size,
					   file->mtime.tv_sec ? file->mtime : file_time_now())
		       : 0;
}

int edit_put(struct review *review, const char *path, const struct merged_file *file,
	     const struct merged_file *base)
{
	struct layer_node *node = NULL;
	const int err = copy_of(review, file, &node);

	return err < 0 ? err : put_node(review, path, node, base);
}

static void drop_snapshot(struct layer_node *git_dir)
{
	if (!git_dir)
		return;
	git_dir->state.has_git_snapshot = git_dir->keeps_git_snapshot = false;
	for_each_layer_entry(entry, git_dir) {
		if (git_is_state_name(entry->name))
			layer_forget_entry(entry);
	}
}

void edit_drop_git_snapshot(struct review *review, const char *git_dir)
{
	struct layer *layer = review->merged.layer;
	struct layer_node *repository = layer_directory(layer, git_dir);
	const struct layer_entry *worktrees = layer_entry(layer, repository, "worktrees");

	drop_snapshot(repository);
	if (!worktrees || !worktrees->anchor)
		return;
	for_each_layer_entry(entry, worktrees->anchor)
		drop_snapshot(entry->anchor);
}

/* The copy is its own base until a guest writes to it. */
static int copy_up(struct review *review, struct layer_entry *entry, const struct merged_file *file)
{
	struct layer_node *node = NULL;
	struct statx status;
	int err = walker_stat(&review->merged.walker, file->host, &status);

	if (err == 0)
		err = copy_of(review, file, &node);
	if (err < 0 || !node)
		return is_missing(err) ? 0 : err;

	struct baseline baseline = baseline_of(&status);

	baseline.size = file->size;
	baseline.content = node->state.backing;
	node->origin = entry;
	layer_change_name(entry, node, true);
	layer_set_baseline(entry, &baseline);
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_STATE bounds it. */
static int copy_state(struct review *review, const char *path, unsigned depth)
{
	struct layer *layer = review->merged.layer;
	struct layer_node *anchor = layer_add_anchor(layer, layer_add_path(layer, path));
	const struct merged_file hosts = {.mode = S_IFDIR, .host = (char *)path};
	scoped_list names = {0};
	struct statx status = {0};
	int err = walker_stat(&review->merged.walker, path, &status);

	if (err == 0)
		err = walker_list(&review->merged.walker, path, &names);
	/* The host's directory will be hidden, so the record is all that a guest can go by. */
	if (S_ISDIR(status.stx_mode) && !anchor->state.own_mode)
		anchor->state.attr = (struct attributes){.mode = status.stx_mode,
							 .uid = status.stx_uid,
							 .gid = status.stx_gid,
							 .links = 1,
							 .size = status.stx_size,
							 .atime = time_of(status.stx_atime),
							 .mtime = time_of(status.stx_mtime),
							 .ctime = time_of(status.stx_ctime)};
	anchor->state.own_times = true;
	anchor->state.has_git_snapshot = depth == 0;
	layer_note_change_in(anchor);
	for (size_t i = 0; i < names.count && err == 0; i++) {
		const char *name = names.items[i];
		scoped_merged_file file = {0};

		if (git_is_lock_name(name) || (depth == 0 && !git_is_state_name(name)))
			continue;
		err = merged_child(&review->merged, &hosts, name, &file);
		if (err == 0 && S_ISDIR(file.mode) && depth < DEEPEST_STATE)
			err = copy_state(review, file.host, depth + 1);
		else if (err == 0 && (S_ISLNK(file.mode) || (S_ISREG(file.mode) && !file.withheld)))
			err = copy_up(review, layer_add_entry(layer, anchor, name), &file);
	}
	return is_missing(err) ? 0 : err;
}

int edit_take_git_snapshot(struct review *review, const char *git_dir)
{
	scoped_free char *worktrees = path_join(git_dir, "worktrees");
	scoped_list names = {0};

	edit_drop_git_snapshot(review, git_dir);
	walker_list(&review->merged.walker, worktrees, &names);

	int err = copy_state(review, git_dir, 0);

	for (size_t i = 0; i < names.count && err == 0; i++) {
		scoped_free char *path = path_join(worktrees, names.items[i]);
		const struct layer_entry *entry = edit_find(review, path);

		if (!entry || !entry->changed)
			err = copy_state(review, path, 0);
	}
	return err;
}

int edit_put_git_files(struct review *review, const char *repository, const struct git_files *files)
{
	vector_for_each(each, files) {
		scoped_free char *path = path_join(repository, each->name);
		struct statx status = {0};
		int err = each->content
				  ? walker_stat(&review->merged.walker, each->content, &status)
				  : 0;
		const struct merged_file file = {.mode = each->content ? S_IFREG | 0644 : 0,
						 .size = status.stx_size,
						 .mtime = time_of(status.stx_mtime),
						 .host = each->content};

		if (err == 0)
			err = edit_put(review, path, &file, NULL);
		if (err < 0)
			return review_fail(review, err, "keep", path);
	}
	return 0;
}
