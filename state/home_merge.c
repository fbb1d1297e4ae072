/*
 * Other runs may have changed the home meanwhile, so only the names that this one changed are
 * touched, in two passes that can each be repeated. The first takes away: it deletes, and parks the
 * directories that were renamed in the sandbox's `home.out`. Renaming that to `home.in` ends it.
 * The second only adds and replaces. Then the layer forgets these changes.
 *
 * What this run would remove or replace without having seen it is set aside first.
 */
#include "state/home_merge.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/number.h"
#include "base/path.h"
#include "base/same_bytes.h"
#include "layer/edit.h"
#include "layer/layer.h"
#include "layer/save.h"
#include "state/home_links.h"

#define TAKING_AWAY "home.out"
#define ADDING "home.in"
#define REPLACEMENT "new"

struct merge {
	struct layer *layer;
	const struct text_list *apart;
	struct host_fd parking;
	struct home_exceptions *exceptions;
	const char *top; /* $HOME inside */
	bool was_synced; /* by a guest, whose files must then not be lost on the way */
};

/* A directory as the layer and as the home have it. */
struct level {
	struct layer_node *node;
	struct host_fd directory;
	const char *path; /* inside the sandbox */
	int depth;
};

static bool is_apart(const struct merge *merge, const struct level *level,
		     const struct layer_entry *entry)
{
	scoped_free char *path = path_join(level->path, entry->name);

	return text_list_has(merge->apart, path);
}

/* A socket is of no use once its server has ended, so a home keeps none. */
static bool is_kept_file(const struct layer_node *node)
{
	return node && (node->state.backing || node->link || S_ISFIFO(node->type));
}

static int set_aside(struct merge *merge, const struct level *level, const char *name)
{
	scoped_free char *path = path_join(level->path, name);
	const char *relative = path + strlen(merge->top);

	return displaced_add(&merge->exceptions->overwritten, level->directory, name,
			     relative + (*relative == '/'));
}

/* Whether the home has what this run would put there, as after a save that was interrupted. */
static bool is_there_already(struct merge *merge, const struct level *level,
			     const struct layer_entry *entry, mode_t present)
{
	const struct layer_node *node = entry->node;
	scoped_scratch_file ours = {HOST_FD_NONE};
	scoped_fd theirs = HOST_FD_NONE;
	struct stat wanted;
	struct stat found;
	char link[PATH_MAX];

	if (!entry->changed || !is_kept_file(node) || node->type != (present & S_IFMT))
		return false;
	if (S_ISFIFO(node->type))
		return true;
	if (node->link)
		return read_link_at(level->directory, entry->name, link) >= 0 &&
		       text_equal(link, node->link);
	return scratch_open(merge->layer->scratch, scratch_content(node->state.backing), O_RDONLY,
			    &ours) == 0 &&
	       host_fd_open_at(level->directory, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK,
			       &theirs) == 0 &&
	       fstat(ours.fd.raw, &wanted) == 0 && fstat(theirs.raw, &found) == 0 &&
	       wanted.st_size == found.st_size &&
	       files_have_same_bytes(ours.fd, theirs, (uint64_t)found.st_size);
}

/*
 * Afterwards the name is free, or has a file or link that may be replaced. The first pass has
 * emptied a directory of all that this run knew of.
 */
static int give_way(struct merge *merge, const struct level *level, const struct layer_entry *entry)
{
	struct statx present;
	int err = stat_name(level->directory, entry->name, &present);

	if (err < 0)
		return err == -ENOENT ? 0 : err;
	if (S_ISDIR(present.stx_mode)
		    ? unlinkat(level->directory.raw, entry->name, AT_REMOVEDIR) == 0
		    : home_file_is_as_seen(entry->baseline, &present) ||
			      is_there_already(merge, level, entry, present.stx_mode))
		return 0;
	return set_aside(merge, level, entry->name);
}

static int clear(struct merge *merge, const struct level *level, const struct layer_entry *entry)
{
	int err = give_way(merge, level, entry);

	return err < 0 ? err : directory_remove(level->directory, entry->name);
}

static void set_attributes(struct merge *merge, struct host_fd file, const struct layer_node *node)
{
	struct wire_reader in = {node->xattrs, node->xattrs_size, false};
	char names[XATTR_LIST_MAX];
	const ssize_t length = flistxattr(file.raw, names, sizeof(names));

	for (char *name = names; name - names < length; name += strlen(name) + 1) {
		if (text_starts(name, "user."))
			fremovexattr(file.raw, name);
	}
	while (in.left > 0) {
		size_t size;
		const char *name = wire_get_string(&in);
		const void *value = wire_get_bytes(&in, &size);

		if (in.failed)
			return;
		if (!text_starts(name, "user.") || fsetxattr(file.raw, name, value, size, 0) < 0)
			merge->exceptions->refused_attributes++;
	}
}

/* NOLINTBEGIN(misc-no-recursion): HOME_DEPTH bounds it. */
static int take_away(struct merge *merge, const struct level *level);
static int add(struct merge *merge, const struct level *level);

static int descend(struct merge *merge, const struct level *level, const char *name,
		   struct layer_node *node, int (*pass)(struct merge *, const struct level *))
{
	scoped_fd directory = HOST_FD_NONE;
	scoped_free char *path = path_join(level->path, name);
	int err = directory_open(level->directory, name, &directory);

	if (err < 0)
		return err == -ENOENT || err == -ENOTDIR ? 0 : err;
	return pass(merge, &(struct level){node, directory, path, level->depth + 1});
}

static int park(struct merge *merge, const struct level *level, const struct layer_entry *entry)
{
	if (renameat2(level->directory.raw, entry->name, merge->parking.raw,
		      decimal(entry->anchor->id).text, RENAME_NOREPLACE) == 0)
		return 0;
	return errno == ENOENT || errno == EEXIST ? 0 : last_error();
}

static int take_away_entry(struct merge *merge, const struct level *level,
			   struct layer_entry *entry)
{
	int err = 0;

	if (entry->anchor && level->depth < HOME_DEPTH)
		err = descend(merge, level, entry->name, entry->anchor, take_away);
	if (err < 0 || !entry->changed)
		return err;
	if (entry->anchor && layer_is_moved(entry->anchor))
		return park(merge, level, entry);
	/* A file is replaced in one step, so that a run which reads it never finds it missing. */
	if (entry->covers && !is_kept_file(entry->node))
		return clear(merge, level, entry);
	return 0;
}

static int take_away(struct merge *merge, const struct level *level)
{
	for_each_layer_entry(entry, level->node) {
		int err = is_apart(merge, level, entry) ? 0 : take_away_entry(merge, level, entry);

		if (err < 0)
			return err;
	}
	return 0;
}

static int put(struct merge *merge, const char *parked, const struct level *level, const char *name)
{
	return (int)checked(renameat(merge->parking.raw, parked, level->directory.raw, name));
}

/* A directory that is parked no more was put in its place by a save that was interrupted. */
static int put_directory(struct merge *merge, const struct level *level,
			 const struct layer_entry *entry)
{
	const struct decimal parked = decimal(entry->node->id);

	if (faccessat(merge->parking.raw, parked.text, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : last_error();

	int err = clear(merge, level, entry);

	return err < 0 ? err : put(merge, parked.text, level, entry->name);
}

static bool is_unedited(struct merge *merge, const struct layer_node *node)
{
	const struct node_state *state = &node->state;
	struct statx backing;

	return node->origin && state->backing && !state->own_mode && !state->own_times &&
	       scratch_stat(merge->layer->scratch, scratch_content(state->backing), &backing) ==
		       0 &&
	       backing.stx_size == state->attr.size &&
	       state_is_as_filled(state, time_of(backing.stx_ctime)) &&
	       same_time(time_of(backing.stx_mtime), state->attr.mtime);
}

/*
 * A file that was only opened must not undo what another run has written. If none has, and the file
 * has other names, it is replaced all the same so that they stay one file.
 */
static bool is_left_alone(struct merge *merge, const struct level *level,
			  const struct layer_entry *entry)
{
	const struct layer_node *node = entry->node;
	struct statx present;

	if (!(node->origin == entry ||
	      (entry->baseline && entry->baseline->inode == node->inode)) ||
	    !is_unedited(merge, node))
		return false;
	return node->names == 1 || stat_name(level->directory, entry->name, &present) < 0 ||
	       !home_file_is_as_seen(entry->baseline, &present);
}

static int copy_backing(struct merge *merge, struct scratch_name name, const struct statx *status)
{
	const struct timespec times[] = {time_of(status->stx_atime), time_of(status->stx_mtime)};
	scoped_scratch_file source = {HOST_FD_NONE};
	scoped_scratch_file copy = {HOST_FD_NONE};
	int err = scratch_open(merge->layer->scratch, name, O_RDONLY, &source);

	if (err == 0)
		err = host_fd_open_at(merge->parking, REPLACEMENT, O_WRONLY | O_CREAT | O_EXCL,
				      &copy.fd);

	const off_t written =
		err < 0 ? err : scratch_fill(copy, source.fd, (off_t)status->stx_size);

	err = written < 0 ? (int)written : (int)checked(futimens(copy.fd.raw, times));
	return err < 0 ? err : (int)checked(fsync(copy.fd.raw));
}

static int give_attributes(struct merge *merge, const struct layer_node *node)
{
	scoped_fd file = HOST_FD_NONE;
	int err = (int)checked(fchmodat(merge->parking.raw, REPLACEMENT, S_IRUSR | S_IWUSR, 0));

	if (err == 0)
		err = host_fd_open_at(merge->parking, REPLACEMENT, O_RDONLY | O_NOFOLLOW, &file);
	if (err == 0)
		set_attributes(merge, file, node);
	return err;
}

/*
 * The home takes the backing file itself, unless it is frozen or the sandbox may keep another name
 * of it. It is no base: only the project's files have those, and no file moves from there into a
 * home.
 */
static int make_regular(struct merge *merge, const struct layer_node *node)
{
	const struct scratch scratch = merge->layer->scratch;
	const struct scratch_name name = scratch_content(node->state.backing);
	struct statx status;
	int err = scratch_stat(scratch, name, &status);

	if (err == 0 && (node->names > 1 || node->state.is_frozen ||
			 linkat(scratch.data.raw, scratch_name_text(name).text, merge->parking.raw,
				REPLACEMENT, 0) < 0))
		err = copy_backing(merge, name, &status);
	return err == 0 && node->xattrs ? give_attributes(merge, node) : err;
}

static int make(struct merge *merge, const struct layer_node *node)
{
	if (node->link)
		return (int)checked(symlinkat(node->link, merge->parking.raw, REPLACEMENT));

	int err = S_ISFIFO(node->type) ? (int)checked(mkfifoat(merge->parking.raw, REPLACEMENT, 0))
				       : make_regular(merge, node);

	if (err < 0)
		return err;
	return (int)checked(fchmodat(merge->parking.raw, REPLACEMENT,
				     (node->state.attr.mode & ACCESSPERMS) | S_IRUSR, 0));
}

/*
 * Makes the node's file as REPLACEMENT. One with several names is also parked under its number, for
 * the others to be linked to. Where the file system refuses that, they become copies.
 */
static int prepare(struct merge *merge, const struct layer_node *node)
{
	const struct decimal parked = decimal(node->id);
	const int parking = merge->parking.raw;

	/* rename(2) leaves it if both names are one file already. */
	unlinkat(parking, REPLACEMENT, 0);
	if (node->names > 1 && linkat(parking, parked.text, parking, REPLACEMENT, 0) == 0)
		return 0;

	int err = make(merge, node);

	if (err < 0 || node->names == 1 ||
	    linkat(parking, REPLACEMENT, parking, parked.text, 0) == 0)
		return err;
	return errno == ENOSPC || errno == EDQUOT ? last_error() : 0;
}

static int add_file(struct merge *merge, const struct level *level, const struct layer_entry *entry)
{
	if (is_left_alone(merge, level, entry))
		return 0;

	int err = give_way(merge, level, entry);

	if (err == 0)
		err = prepare(merge, entry->node);
	return err < 0 ? err : put(merge, REPLACEMENT, level, entry->name);
}

/* Their paths may be of any length, so each file is kept under its number and its last name. */
static int set_aside_deep_files(struct merge *merge, struct layer_node *top)
{
	scoped_vector VECTOR(struct layer_node *) waiting = {0};
	int err = 0;

	merge->exceptions->deep_directories++;
	vector_push(&waiting, top);
	for (size_t i = 0; i < waiting.count && err == 0; i++) {
		for_each_layer_entry(entry, waiting.items[i]) {
			struct layer_node *node = layer_shown(entry);

			if (node && node->is_directory)
				vector_push(&waiting, node);
			if (err < 0 || !is_kept_file(node))
				continue;

			scoped_free char *label =
				text_format("%s-%s-%.200s", decimal(entry->parent->id).text,
					    decimal(node->id).text, entry->name);

			err = prepare(merge, node);
			if (err == 0)
				err = displaced_add(&merge->exceptions->too_deep, merge->parking,
						    REPLACEMENT, label);
		}
	}
	return waiting.failed ? -ENOMEM : err;
}

/* Returns 1 if it had to be made. */
static int ensure_directory(struct merge *merge, const struct level *level,
			    const struct layer_entry *entry)
{
	struct statx status;
	int err = stat_name(level->directory, entry->name, &status);

	if (err == 0 && S_ISDIR(status.stx_mode))
		return 0;
	err = clear(merge, level, entry);
	if (err < 0)
		return err;
	return mkdirat(level->directory.raw, entry->name, 0755) < 0 ? last_error() : 1;
}

static int add_directory(struct merge *merge, const struct level *level,
			 const struct layer_entry *entry)
{
	struct layer_node *node = layer_shown(entry);
	int err = 0;

	/* Another run may have put a file in the place of a directory that this one only read. */
	if (!entry->changed && !node->holds_changes)
		return 0;
	if (level->depth == HOME_DEPTH)
		return set_aside_deep_files(merge, node);
	if (entry->changed && node->origin)
		err = put_directory(merge, level, entry);

	int made = err < 0 ? err : ensure_directory(merge, level, entry);

	err = made < 0 ? made : descend(merge, level, entry->name, node, add);
	/* It may only have led to the project, or another run has removed it. */
	if (made > 0 && !entry->changed)
		unlinkat(level->directory.raw, entry->name, AT_REMOVEDIR);
	return err;
}

static int add_entry(struct merge *merge, const struct level *level,
		     const struct layer_entry *entry)
{
	const struct layer_node *node = layer_shown(entry);

	if (node && node->is_directory)
		return add_directory(merge, level, entry);
	return is_kept_file(node) ? add_file(merge, level, entry) : 0;
}

static int add(struct merge *merge, const struct level *level)
{
	const struct node_state *state = &level->node->state;

	if (level->depth > 0 && (state->source == SOURCE_SCRATCH || state->own_mode) &&
	    fchmod(level->directory.raw, (state->attr.mode & ACCESSPERMS) | S_IRWXU) < 0)
		return last_error();
	if (state->own_xattrs)
		set_attributes(merge, level->directory, level->node);
	for_each_layer_entry(entry, level->node) {
		int err = is_apart(merge, level, entry) ? 0 : add_entry(merge, level, entry);

		if (err < 0)
			return err;
	}
	return merge->was_synced ? (int)checked(fsync(level->directory.raw)) : 0;
}

static bool leads_apart(const struct merge *merge, const char *path)
{
	for (size_t i = 0; i < merge->apart->count; i++)
		if (path_below(merge->apart->items[i], path))
			return true;
	return false;
}

/* Whether the layer has anything on this home, and whether that replaces what the home holds. */
enum stake {
	STAKE_NONE,
	STAKE_ADDS,
	STAKE_REPLACES,
};

static enum stake find_stake(const struct merge *merge, struct layer_node *anchor,
			     const char *directory)
{
	enum stake stake =
		anchor->state.own_mode || anchor->state.own_xattrs ? STAKE_ADDS : STAKE_NONE;

	for_each_layer_entry(entry, anchor) {
		scoped_free char *path = path_join(directory, entry->name);
		enum stake own = entry->changed || entry->baseline ? STAKE_ADDS : STAKE_NONE;

		if (text_list_has(merge->apart, path))
			continue;
		if (entry->changed && (entry->covers || entry->anchor))
			return STAKE_REPLACES;
		if (entry->anchor)
			own = find_stake(merge, entry->anchor, path);
		stake = own > stake ? own : stake;
	}
	return stake;
}

static void forget(const struct merge *merge, struct layer_node *anchor, const char *directory)
{
	layer_forget_state(anchor);
	for_each_layer_entry(entry, anchor) {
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

/* The passes move directories, so the names are found before them, and stored for a second try. */
static int complete_links(struct layer *layer, struct host_fd sandbox, struct host_fd home,
			  const char *top)
{
	if (faccessat(sandbox.raw, TAKING_AWAY, F_OK, 0) == 0 ||
	    faccessat(sandbox.raw, ADDING, F_OK, 0) == 0)
		return 0;

	const int found = home_links_complete(layer, home, top);

	return found > 0 ? layer_save(layer, sandbox) : found;
}

int home_merge(struct host_fd sandbox, const struct info *info, struct host_fd home,
	       struct home_exceptions *exceptions)
{
	scoped_layer layer = NULL;
	int err = layer_open(sandbox, &layer);

	if (err < 0)
		return err;

	struct merge merge = {.layer = layer,
			      .apart = &info->apart,
			      .parking = HOST_FD_NONE,
			      .exceptions = exceptions,
			      .top = info->unsaved_home,
			      .was_synced = layer_was_synced(layer)};
	struct level top = {layer_directory(layer, merge.top), home, merge.top, 0};
	const enum stake stake = top.node ? find_stake(&merge, top.node, top.path) : STAKE_NONE;

	if (stake != STAKE_NONE) {
		/* What the home holds must not go for something that a power cut can still lose. */
		err = stake == STAKE_REPLACES ? layer_sync(layer) : 0;
		if (err == 0)
			err = complete_links(layer, sandbox, home, merge.top);
		if (err == 0)
			err = run_passes(&merge, sandbox, &top);
		if (err < 0)
			return err;
		forget(&merge, top.node, top.path);
		err = layer_save(layer, sandbox);
		if (err == 0)
			err = layer_tidy(layer);
	}
	return err < 0 ? err : directory_remove(sandbox, ADDING);
}

bool home_merge_forget(struct layer *layer, const struct info *info)
{
	const struct merge merge = {.layer = layer, .apart = &info->apart};
	struct layer_node *top = layer_directory(layer, info->unsaved_home);

	if (!top || find_stake(&merge, top, info->unsaved_home) == STAKE_NONE)
		return false;
	forget(&merge, top, info->unsaved_home);
	return true;
}
