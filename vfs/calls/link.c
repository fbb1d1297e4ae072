#include "vfs/calls/link.h"

#include "vfs/calls/audit_hook.h"
#include "vfs/calls/directory.h"
#include "vfs/calls/xattr.h"
#include "vfs/inotify/inotify.h"
#include "vfs/lower/aliases.h"
#include "vfs/lower/listing.h"
#include "vfs/overlay/content.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/file_pool.h"
#include "vfs/overlay/git_snapshot.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/context.h"
#include "vfs/tree/lookup_cache.h"

enum {
	LINK_COUNT_LIMIT = 65000
};

/* A node for a new file in `parent`, with the owner, group and mode that Linux would give it. */
static struct node *new_node(const struct vfs_caller *caller, struct node *parent, mode_t mode,
			     const char *link)
{
	struct attributes above = node_state(parent).attr;
	struct node *node = node_create_own(SOURCE_SCRATCH, mode, link);

	if (!node)
		return NULL;
	node->mount = parent->mount;
	node->device = parent->device;
	owner_store(&node->state.attr, acting_owner(), parent);
	if (!link && !xattr_inherit_list(parent, node))
		node->state.attr.mode &= ~caller->context->umask;
	if (above.mode & S_ISGID) {
		struct attributes *attr = &node->state.attr;

		attr->gid = above.gid;
		if (node->directory)
			attr->mode |= S_ISGID;
		else if ((mode & S_IXGRP) && !may_keep_setgid(&above))
			attr->mode &= ~(mode_t)S_ISGID;
	}
	return node;
}

static int add_name(const struct vfs_caller *caller, struct change *change, struct entry *entry,
		    struct node *node)
{
	if (entry->node)
		return -EEXIST;
	if (directory_removed(entry->parent))
		return -ENOENT;
	change->writer = caller->pid;
	change_state(change, node);
	change_directory(change, entry->parent, node->directory ? 1 : 0);
	change_name(change, entry, node);

	int err = change_commit(change);

	if (err == 0)
		inotify_note_added(entry, node);
	return err;
}

/* Gives a new node its first name. -EEXIST if the name has been taken meanwhile. */
static int add_first_name(const struct vfs_caller *caller, struct entry *entry, struct node *node)
{
	scoped_change(change);
	return add_name(caller, &change, entry, node);
}

static int publish_unnamed(struct node *node, struct node *parent, int flags)
{
	scoped_change(change);

	/* The entry never leads to the node, so /proc shows it as a deleted name. */
	lock_take(&parent->directory->lock);
	node->home = directory_find_or_add(parent, "#unnamed");
	lock_release(&parent->directory->lock);
	if (!node->home)
		return -ENOMEM;
	node->use.linkable = !(flags & O_EXCL);
	change_state(&change, node)->attr.links = 0;
	return change_commit(&change);
}

int create_file(const struct vfs_caller *caller, struct node *parent, struct entry *entry,
		int flags, mode_t mode, struct host_fd *out)
{
	struct node *node = new_node(caller, parent, S_IFREG | (mode & ALLPERMS), NULL);
	scoped_scratch_file file = {HOST_FD_NONE};
	scoped_fd fd = HOST_FD_NONE;
	uint64_t backing = 0;
	int err = node ? file_pool_take(flags, &backing, &file) : -ENOMEM;

	if (err < 0)
		return err;
	lock_take(&node->lock); /* a sync goes through all nodes, also those with no name yet */
	node->state.backing = backing;
	err = content_hand_over(node, &file, flags, &fd);
	lock_release(&node->lock);
	if (err == 0)
		err = entry ? add_first_name(caller, entry, node)
			    : publish_unnamed(node, parent, flags);
	if (err < 0) {
		identity_remove(node->overlay.backing_id);
		quota_note_freed(backing);
		scratch_remove(vfs.scratch, scratch_content(backing));
		return err;
	}
	inotify_note_file(node, IN_OPEN);
	node->use.audited = true;
	node->use.writer = caller->pid;
	node->use.opens++;
	if (entry)
		audit_name(caller, VFS_CREATED, entry, NULL);
	if (entry && cache_exists()) {
		lookup_ahead(parent, entry->name);
		identity_add(node->overlay.backing_id, node); /* now that it has a record */
	}
	*out = host_fd_move(&fd);
	return 0;
}

static int resolve_free_name(const struct vfs_caller *caller, struct vfs_path path,
			     bool for_directory, struct place *place)
{
	int err = resolve_name(caller, path, place);

	if (err < 0)
		return err;
	if (place->end != END_NAME || place->node)
		return -EEXIST;
	return place->trailing_slash && !for_directory ? -ENOENT : 0;
}

static int make(const struct vfs_caller *caller, struct vfs_path path, mode_t mode,
		const char *link)
{
	scoped_session();
	struct place place;
	int err = resolve_free_name(caller, path, S_ISDIR(mode), &place)
			  ?: may_add_name(place.entry->parent);

	if (err < 0)
		return err;
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return -EPERM;
	if (S_ISREG(mode)) {
		scoped_fd file = HOST_FD_NONE;

		return create_file(caller, place.entry->parent, place.entry, O_RDONLY, mode, &file);
	}

	err = S_ISDIR(mode) ? git_snapshot_make_objects_directory(place.entry) : 0;
	if (err == 0) {
		struct node *node = new_node(caller, place.entry->parent, mode, link);

		err = node ? add_first_name(caller, place.entry, node) : -ENOMEM;
	}
	if (err < 0)
		return err;
	audit_name(caller, VFS_CREATED, place.entry, NULL);
	return 0;
}

int vfs_mkdir(const struct vfs_caller *caller, struct vfs_path path, mode_t mode)
{
	return make(caller, path, S_IFDIR | (mode & (ACCESSPERMS | S_ISVTX)), NULL);
}

int vfs_mknod(const struct vfs_caller *caller, struct vfs_path path, mode_t mode)
{
	mode_t type = mode & S_IFMT ? mode & S_IFMT : S_IFREG;

	if (type == S_IFDIR)
		return -EPERM;
	if (type != S_IFREG && type != S_IFIFO && type != S_IFSOCK && type != S_IFCHR &&
	    type != S_IFBLK)
		return -EINVAL;
	return make(caller, path, type | (mode & ALLPERMS), NULL);
}

int vfs_symlink(const struct vfs_caller *caller, const char *text, struct vfs_path path)
{
	return text[0] ? make(caller, path, S_IFLNK | ACCESSPERMS, text) : -ENOENT;
}

/* As with fs.protected_hardlinks, which every distribution turns on. */
static bool is_protected(struct node *node)
{
	const struct attributes attr = node_state(node).attr;

	return may_change(node) == 0 && !may_own(&attr) &&
	       (node->type != S_IFREG || mode_sets_ids(attr.mode) ||
		may_access(node, R_OK | W_OK) < 0);
}

static int check_link_source(struct node *node)
{
	if (!node || may_change(node) < 0)
		return -EXDEV;

	struct node_state state = node_state(node);

	if (node->directory)
		return -EPERM;
	if (state.attr.links == 0 && !(node->use.linkable && state.backing))
		return -ENOENT;
	return state.attr.links >= LINK_COUNT_LIMIT ? -EMLINK : 0;
}

static int link_once(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to)
{
	struct place source;
	struct place destination;
	int err = resolve_existing(caller, from, &source);

	if (err == 0)
		err = resolve_free_name(caller, to, false, &destination);
	if (err == 0 && source.node && is_protected(source.node))
		err = -EPERM;
	if (err == 0)
		err = may_add_name(destination.entry->parent) ?: check_link_source(source.node);
	if (err == 0 && mounts_are_apart(source.node->mount, destination.entry->parent->mount))
		err = -EXDEV;
	if (err == 0)
		err = copy_up(source.node, COPY_METADATA);
	if (err != 0)
		return err;

	scoped_change(change);
	err = check_link_source(source.node);
	if (err < 0)
		return err;
	change_links(&change, source.node, 1);
	err = add_name(caller, &change, destination.entry, source.node);
	if (err != 0)
		return err;
	source.node->use.linkable = false;
	audit_name(caller, VFS_CREATED, destination.entry, NULL);
	return 0;
}

int vfs_link(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to)
{
	scoped_session();
	return retry_while_stale(link_once(caller, from, to));
}

int link_check_removable(struct entry *entry, struct node *node)
{
	if (!node->directory)
		return 0;
	return entry->fixed && !node->mount->is_removable ? -EBUSY : listing_check_empty(node);
}

void link_drop(struct change *change, struct node *node)
{
	if (!node->directory) {
		change_links(change, node, -1);
		return;
	}

	struct node_state *state = change_touch(change, node);

	state->removed = true;
	state->attr.links = 0;
}

static int remove_name(const struct vfs_caller *caller, const struct place *place, bool directory)
{
	scoped_change(change);
	struct entry *entry = place->entry;
	struct node *node = entry->node;

	if (entry->parent->mount->read_only)
		return -EROFS;
	if (!node)
		return -ENOENT;
	if (place->trailing_slash && !directory)
		return node->directory ? -EISDIR : -ENOTDIR;

	int err = may_remove_name(entry, node);

	if (err < 0)
		return err;
	if (directory != (node->directory != NULL))
		return directory ? -ENOTDIR : -EISDIR;
	err = link_check_removable(entry, node);
	if (err < 0)
		return err;
	change.writer = caller->pid;
	link_drop(&change, node);
	change_directory(&change, entry->parent, directory ? -1 : 0);
	change_name(&change, entry, NULL);
	err = change_commit(&change);
	if (err != 0)
		return err;
	inotify_note_removed(entry, node);
	audit_name(caller, VFS_REMOVED, entry, NULL);
	return 0;
}

int vfs_unlink(const struct vfs_caller *caller, struct vfs_path path)
{
	scoped_session();
	struct place place;
	int err = resolve_name(caller, path, &place);

	if (err < 0)
		return err;
	err = place.end != END_NAME ? -EISDIR : stale_fds_check(place.node) ?: remove_name(caller, &place, false);
	if (err == 0 && cache_exists())
		lookup_ahead(place.entry->parent, place.entry->name);
	return err;
}

int vfs_rmdir(const struct vfs_caller *caller, struct vfs_path path)
{
	scoped_session();
	struct place place;
	int err = resolve_name(caller, path, &place);

	if (err < 0)
		return err;
	switch (place.end) {
	case END_NAME:
		/* Git takes that for another Git's doing, and the host's later objects stay in
		 * sight. */
		if (place.node && git_snapshot_is_objects_directory(place.entry) &&
		    git_role_in(caller, place.entry->parent) == VFS_GIT_REPACK)
			return -ENOTEMPTY;
		err = remove_name(caller, &place, true);
		return err == -ENOTEMPTY &&
				       git_role_in(caller, place.entry->parent) == VFS_GIT_CLEAN
			       ? 0
			       : err;
	case END_DOT_DOT:
		return -ENOTEMPTY;
	case END_ROOT:
		return -EBUSY;
	default:
		return -EINVAL;
	}
}
