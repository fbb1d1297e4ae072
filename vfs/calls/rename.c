/* rename(2). A directory of the host moves without being copied: only two names change. */
#include <stdio.h>

#include "vfs/calls/audit_hook.h"
#include "vfs/calls/link.h"
#include "vfs/inotify/inotify.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"

struct move {
	struct place from;
	struct place to;
	unsigned flags;
	pid_t writer;
};

static bool contains(struct node *ancestor, struct node *directory)
{
	for (; directory != ancestor; directory = node_parent(directory)) {
		if (!directory->home)
			return false;
	}
	return true;
}

static int check_names(const struct move *move)
{
	struct node *source = move->from.node;
	struct node *victim = move->to.node;
	bool exchange = move->flags & RENAME_EXCHANGE;

	if (!source || (exchange && !victim))
		return -ENOENT;
	if (victim && (move->flags & RENAME_NOREPLACE))
		return -EEXIST;
	if (exchange && !victim->directory && move->to.trailing_slash)
		return -ENOTDIR;
	if (!source->directory &&
	    (move->from.trailing_slash || (!exchange && move->to.trailing_slash)))
		return -ENOTDIR;
	if (source->directory && contains(source, move->to.entry->parent))
		return -EINVAL;
	if (victim && victim->directory && contains(victim, move->from.entry->parent))
		return exchange ? -EINVAL : -ENOTEMPTY;
	return 0;
}

/* Its `..` changes. */
static int check_movable(const struct place *place, struct node *new_parent)
{
	if (!place->node->directory)
		return 0;
	if (place->entry->fixed)
		return -EBUSY;
	return place->entry->parent == new_parent ? 0 : may_access(place->node, W_OK);
}

static int check_destination(const struct move *move)
{
	struct node *victim = move->to.node;

	if (!victim)
		return may_add_name(move->to.entry->parent);

	int err = may_remove_name(move->to.entry, victim);

	if (err < 0 || (move->flags & RENAME_EXCHANGE))
		return err;
	if (!move->from.node->directory != !victim->directory)
		return victim->directory ? -EISDIR : -ENOTDIR;
	return 0;
}

/* In the kernel's order, which decides between several errors. */
static int check_allowed(const struct move *move)
{
	int err = may_remove_name(move->from.entry, move->from.node);

	if (err == 0)
		err = check_destination(move);
	if (err == 0)
		err = check_movable(&move->from, move->to.entry->parent);
	if (err < 0 || !move->to.node)
		return err;
	if (move->flags & RENAME_EXCHANGE)
		return check_movable(&move->to, move->from.entry->parent);
	return link_check_removable(move->to.entry, move->to.node);
}

static bool needs_copy(struct node *node)
{
	return !node->directory && node_state(node).source == SOURCE_HOST;
}

static void tell_watchers(const struct move *move)
{
	inotify_note_move(move->from.entry, move->to.entry, move->from.node);
	if (move->flags & RENAME_EXCHANGE)
		inotify_note_move(move->to.entry, move->from.entry, move->to.node);
	else if (move->to.node)
		inotify_note_removed(NULL, move->to.node);
}

static int commit(struct change *change, const struct move *move)
{
	struct node *source = move->from.node;
	struct node *victim = move->to.node;
	struct node *returning = move->flags & RENAME_EXCHANGE ? victim : NULL;
	int arriving = source->directory ? 1 : 0;

	change->writer = move->writer;
	change_touch(change, source);
	if (returning)
		change_touch(change, returning);
	else if (victim)
		link_drop(change, victim);
	change_directory(change, move->to.entry->parent,
			 arriving - (victim && victim->directory ? 1 : 0));
	change_directory(change, move->from.entry->parent,
			 (returning && returning->directory ? 1 : 0) - arriving);
	change_name(change, move->from.entry, returning);
	change_name(change, move->to.entry, source);
	return change_commit(change);
}

/* Returns 1 if the move is allowed but a file has to be copied up first. */
static int try_move(struct move *move)
{
	scoped_change(change);

	move->from.node = move->from.entry->node;
	move->to.node = move->to.entry->node;

	int err = check_names(move);

	if (err < 0 || move->from.node == move->to.node)
		return err;
	err = check_allowed(move);
	if (err < 0)
		return err;
	if (needs_copy(move->from.node) ||
	    ((move->flags & RENAME_EXCHANGE) && needs_copy(move->to.node)))
		return 1;
	err = commit(&change, move);
	if (err == 0)
		tell_watchers(move);
	return err;
}

static int check_mounts(const struct move *move)
{
	if (move->from.end != END_NAME)
		return -EBUSY;
	if (move->to.end != END_NAME)
		return move->flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;

	const struct mount *from = move->from.entry->parent->mount;
	const struct mount *to = move->to.entry->parent->mount;

	if (mounts_are_apart(from, to))
		return -EXDEV;
	return from->read_only || to->read_only ? -EROFS : 0;
}

static int rename_once(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to,
		       unsigned flags)
{
	struct move move = {.flags = flags, .writer = caller->pid};
	int result = resolve_name(caller, from, &move.from);

	if (result == 0)
		result = resolve_name(caller, to, &move.to);
	if (result == 0)
		result = check_mounts(&move) ?: stale_fds_check(move.to.node);
	if (result == 0)
		result = try_move(&move);
	if (result == 0 && move.from.node != move.to.node)
		audit_name(caller, flags & RENAME_EXCHANGE ? VFS_EXCHANGED : VFS_RENAMED,
			   move.from.entry, move.to.entry);
	if (result <= 0)
		return result;

	result = copy_up(move.from.node, COPY_METADATA);
	if (result == 0 && (flags & RENAME_EXCHANGE))
		result = copy_up(move.to.node, COPY_METADATA);
	return result < 0 ? result : -ESTALE;
}

int vfs_rename(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to,
	       unsigned flags)
{
	if ((flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT)) ||
	    ((flags & RENAME_EXCHANGE) && flags != RENAME_EXCHANGE))
		return -EINVAL;
	if (flags & RENAME_WHITEOUT)
		return -EPERM;

	scoped_session();
	return retry_while_stale(rename_once(caller, from, to, flags));
}
