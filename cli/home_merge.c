/*
 * Other runs may have changed the home meanwhile, so only the names that this one changed are
 * touched, in two passes that can each be repeated. The first takes away: it deletes, and parks the
 * directories that were renamed in the sandbox's `home.out`. Renaming that to `home.in` ends it.
 * The second only adds and replaces. Then the layer forgets these changes.
 */
#include "cli/home_merge.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/directory.h"
#include "policy/route.h"
#include "vfs/layer.h"

#define TAKING_AWAY "home.out"
#define ADDING "home.in"
#define REPLACEMENT "new"

struct merge {
	struct layer *layer;
	const struct text_list *apart;
	struct host_fd parking;
	int too_deep;
};

/* A directory as the layer and as the home have it. */
struct level {
	struct node *node;
	struct host_fd directory;
	const char *path; /* inside the sandbox */
	int depth;
};

static bool is_apart(const struct merge *merge, const struct level *level,
		     const struct entry *entry)
{
	scoped_free char *path = path_join(level->path, entry->name);

	return text_list_has(merge->apart, path);
}

static bool is_file_or_link(const struct node *node)
{
	return node && (node->state.backing || node->link);
}

/* NOLINTBEGIN(misc-no-recursion): HOME_DEPTH bounds it. */
static int take_away(struct merge *merge, const struct level *level);
static int add(struct merge *merge, const struct level *level);

static int descend(struct merge *merge, const struct level *level, const char *name,
		   struct node *node, int (*pass)(struct merge *, const struct level *))
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_free char *path = path_join(level->path, name);
	int err = directory_open(level->directory, name, &directory);

	if (err < 0)
		return err == -ENOENT || err == -ENOTDIR ? 0 : err;
	return pass(merge, &(struct level){node, directory, path, level->depth + 1});
}

static int park(struct merge *merge, const struct level *level, const struct entry *entry)
{
	if (renameat2(level->directory.raw, entry->name, merge->parking.raw,
		      decimal(entry->anchor->id).text, RENAME_NOREPLACE) == 0)
		return 0;
	return errno == ENOENT || errno == EEXIST ? 0 : last_error();
}

static int take_away_entry(struct merge *merge, const struct level *level, struct entry *entry)
{
	int err = 0;

	if (entry->anchor && level->depth < HOME_DEPTH)
		err = descend(merge, level, entry->name, entry->anchor, take_away);
	if (err < 0 || !entry->changed)
		return err;
	if (entry->anchor && layer_is_moved(entry->anchor))
		return park(merge, level, entry);
	/* A file is replaced in one step, so that a run which reads it never finds it missing. */
	if (entry->covers && !is_file_or_link(entry->node))
		return directory_remove(level->directory, entry->name);
	return 0;
}

static int take_away(struct merge *merge, const struct level *level)
{
	for_each_entry(entry, level->node->directory) {
		int err = is_apart(merge, level, entry) ? 0 : take_away_entry(merge, level, entry);

		if (err < 0)
			return err;
	}
	return 0;
}

/* Moves something that is parked to its place, whatever is there. */
static int put(struct merge *merge, const char *parked, const struct level *level, const char *name)
{
	if (renameat(merge->parking.raw, parked, level->directory.raw, name) == 0)
		return 0;
	if (errno != EISDIR && errno != ENOTDIR && errno != ENOTEMPTY && errno != EEXIST)
		return last_error();

	int err = directory_remove(level->directory, name);

	if (err < 0)
		return err;
	return (int)checked(renameat(merge->parking.raw, parked, level->directory.raw, name));
}

/* Such a file must not undo what another run has written. */
static bool was_only_opened(const struct entry *entry, const struct statx *backing)
{
	const struct node_state *state = &entry->node->state;

	return entry->node->origin == entry && !state->own_mode &&
	       backing->stx_size == state->attr.size &&
	       same_time(time_of(backing->stx_ctime), state->filled) &&
	       same_time(time_of(backing->stx_mtime), state->attr.mtime);
}

static int copy_backing(struct merge *merge, struct scratch_name name, const struct statx *status)
{
	const struct timespec times[] = {time_of(status->stx_atime), time_of(status->stx_mtime)};
	scoped_scratch_file source = {HOST_FD_NONE};
	scoped_scratch_file copy = {HOST_FD_NONE};
	int err = scratch_open(&merge->layer->vfs.scratch, name, O_RDONLY, &source);

	if (err == 0)
		err = host_fd_open_at(merge->parking, REPLACEMENT, O_WRONLY | O_CREAT | O_EXCL,
				      &copy.fd);
	if (err == 0)
		err = scratch_fill(copy, (struct host_file){source.fd}, (off_t)status->stx_size);
	return err < 0 ? err : (int)checked(futimens(copy.fd.raw, times));
}

/* The home takes the backing file itself, unless the sandbox may keep another name of it. */
static int add_file(struct merge *merge, const struct level *level, const struct entry *entry)
{
	struct scratch *scratch = &merge->layer->vfs.scratch;
	const struct node *node = entry->node;
	const struct scratch_name name = scratch_content(node->state.backing);
	struct statx status;
	int err = scratch_stat(scratch, name, &status);

	if (err < 0 || was_only_opened(entry, &status))
		return err == -ENOENT ? 0 : err;
	if (node->names > 1 || scratch_link(scratch, name, merge->parking, REPLACEMENT) < 0)
		err = copy_backing(merge, name, &status);
	if (err == 0)
		err = (int)checked(fchmodat(merge->parking.raw, REPLACEMENT,
					    (node->state.attr.mode & ACCESSPERMS) | S_IRUSR, 0));
	return err < 0 ? err : put(merge, REPLACEMENT, level, entry->name);
}

static int add_link(struct merge *merge, const struct level *level, const struct entry *entry)
{
	if (symlinkat(entry->node->link, merge->parking.raw, REPLACEMENT) < 0)
		return last_error();
	return put(merge, REPLACEMENT, level, entry->name);
}

/* Returns 1 if it had to be made. */
static int ensure_directory(struct host_fd parent, const char *name)
{
	struct stat status;

	if (fstatat(parent.raw, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if (S_ISDIR(status.st_mode))
			return 0;
		unlinkat(parent.raw, name, 0);
	}
	return mkdirat(parent.raw, name, 0755) < 0 ? last_error() : 1;
}

static int add_directory(struct merge *merge, const struct level *level, const struct entry *entry)
{
	struct node *node = entry->changed ? entry->node : entry->anchor;
	int err = 0;

	if (level->depth == HOME_DEPTH) {
		merge->too_deep++;
		return 0;
	}
	if (entry->changed && node->origin)
		err = put(merge, decimal(node->id).text, level, entry->name);

	int made =
		err < 0 && err != -ENOENT ? err : ensure_directory(level->directory, entry->name);

	err = made < 0 ? made : descend(merge, level, entry->name, node, add);
	/* It may only have led to the project, or another run has removed it. */
	if (made > 0 && !entry->changed)
		unlinkat(level->directory.raw, entry->name, AT_REMOVEDIR);
	return err;
}

static int add_entry(struct merge *merge, const struct level *level, const struct entry *entry)
{
	const struct node *node = entry->changed ? entry->node : entry->anchor;

	if (node && node->directory)
		return add_directory(merge, level, entry);
	if (!is_file_or_link(node))
		return 0;
	/* rename(2) leaves it if both names are one file already. */
	unlinkat(merge->parking.raw, REPLACEMENT, 0);
	return node->link ? add_link(merge, level, entry) : add_file(merge, level, entry);
}

static int add(struct merge *merge, const struct level *level)
{
	const struct node_state *state = &level->node->state;

	if (level->depth > 0 && (state->source == SOURCE_SCRATCH || state->own_mode) &&
	    fchmod(level->directory.raw, (state->attr.mode & ACCESSPERMS) | S_IRWXU) < 0)
		return last_error();
	for_each_entry(entry, level->node->directory) {
		int err = is_apart(merge, level, entry) ? 0 : add_entry(merge, level, entry);

		if (err < 0)
			return err;
	}
	return 0;
}

static bool leads_apart(const struct merge *merge, const char *path)
{
	for (size_t i = 0; i < merge->apart->count; i++)
		if (path_below(merge->apart->items[i], path))
			return true;
	return false;
}

static void forget(const struct merge *merge, struct node *anchor, const char *directory)
{
	anchor->state = (struct node_state){.attr.mode = S_IFDIR, .source = SOURCE_HOST};
	for_each_entry(entry, anchor->directory) {
		scoped_free char *path = path_join(directory, entry->name);

		if (text_list_has(merge->apart, path))
			continue;
		if (entry->anchor && !entry->changed && leads_apart(merge, path))
			forget(merge, entry->anchor, path);
		else
			layer_forget_entry(entry);
	}
}
/* NOLINTEND(misc-no-recursion) */

static int run_passes(struct merge *merge, struct host_fd sandbox, const struct level *top)
{
	int err = directory_open(sandbox, ADDING, &merge->parking);

	if (err == -ENOENT) {
		err = directory_make(sandbox, TAKING_AWAY, &merge->parking);
		if (err == 0)
			err = take_away(merge, top);
		if (err == 0)
			err = (int)checked(renameat(sandbox.raw, TAKING_AWAY, sandbox.raw, ADDING));
	}
	if (err == 0)
		err = add(merge, top);
	host_fd_close(&merge->parking);
	return err;
}

int home_merge(struct host_fd sandbox, const struct info *info, struct host_fd home)
{
	scoped_layer layer = NULL;
	int err = layer_open(sandbox, &layer);

	if (err < 0)
		return err;

	struct merge merge = {.layer = layer, .apart = &info->apart, .parking = HOST_FD_NONE};
	struct level top = {layer_directory(layer, info->unsaved_home), home, info->unsaved_home,
			    0};

	if (top.node) {
		err = run_passes(&merge, sandbox, &top);
		if (err < 0)
			return err;
		forget(&merge, top.node, top.path);
		err = layer_save(layer, sandbox);
	}
	if (err == 0)
		err = layer_tidy(layer);
	if (err == 0)
		err = directory_remove(sandbox, ADDING);
	return err < 0 ? err : merge.too_deep;
}
