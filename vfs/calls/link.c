#include "vfs/calls/link.h"

#include "vfs/calls/audit_hook.h"
#include "vfs/calls/open.h"
#include "vfs/inotify/watch.h"
#include "vfs/lower/listing.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/permission.h"
#include "vfs/resolve.h"
#include "vfs/tree/context.h"

enum {
	LINK_COUNT_LIMIT = 65000
};

struct node *names_new_node(const struct vfs_caller *caller, struct node *parent, mode_t mode,
			    const char *link)
{
	struct vfs *vfs = caller->vfs;
	struct attributes above = node_state(parent).attr;
	struct node *node = node_create_own(
		vfs, SOURCE_SCRATCH, link ? mode : mode & ~context_umask(caller->context), link);

	if (!node)
		return NULL;
	node->mount = parent->mount;
	node->device = parent->device;
	if (above.mode & S_ISGID) {
		struct attributes *attr = &node->state.attr;

		attr->gid = above.gid;
		if (node->directory)
			attr->mode |= S_ISGID;
		else if ((attr->mode & S_IXGRP) && !is_root(vfs) && !in_group(vfs, above.gid))
			attr->mode &= ~(mode_t)S_ISGID;
	}
	return node;
}

static int add_name(struct change *change, struct entry *entry, struct node *node)
{
	if (entry->node)
		return -EEXIST;
	if (directory_removed(entry->parent))
		return -ENOENT;
	change_state(change, node);
	change_directory(change, entry->parent, node->directory ? 1 : 0);
	change_name(change, entry, node);

	int err = change_commit(change);

	if (err == 0)
		watch_note_added(change->vfs, entry, node);
	return err;
}

int names_insert(struct vfs *vfs, struct entry *entry, struct node *node)
{
	scoped_change(change, vfs);
	return add_name(&change, entry, node);
}

static int resolve_free_name(const struct vfs_caller *caller, struct vfs_path path,
			     bool for_directory, struct place *place)
{
	int err = resolve_name(caller, path, place);

	if (err < 0)
		return err;
	if (place->end != END_NAME || place->node)
		return -EEXIST;
	if (place->trailing_slash && !for_directory)
		return -ENOENT;
	return may_add_name(caller->vfs, place->entry->parent);
}

static int make(const struct vfs_caller *caller, struct vfs_path path, mode_t mode,
		const char *link)
{
	scoped_session(caller->vfs);
	struct place place;
	int err = resolve_free_name(caller, path, S_ISDIR(mode), &place);

	if (err < 0)
		return err;
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return -EPERM;
	if (S_ISREG(mode)) {
		scoped_fd file = HOST_FD_NONE;

		return open_new_file(caller, place.entry, O_RDONLY, mode, &file);
	}

	struct node *node = names_new_node(caller, place.entry->parent, mode, link);

	err = node ? names_insert(caller->vfs, place.entry, node) : -ENOMEM;
	if (err == 0)
		witness_name(caller, VFS_CREATED, place.entry, NULL);
	return err;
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

static int check_link_source(struct vfs *vfs, struct node *node)
{
	if (!node || may_change(node) < 0)
		return -EXDEV;

	struct node_state state = node_state(node);

	if (node->directory)
		return -EPERM;
	/* As with fs.protected_hardlinks, which every distribution turns on. */
	if (!may_own(vfs, &state.attr) &&
	    (node->type != S_IFREG || may_access(vfs, node, R_OK | W_OK) < 0))
		return -EPERM;
	if (state.attr.links == 0 && !(node->linkable && state.backing))
		return -ENOENT;
	return state.attr.links >= LINK_COUNT_LIMIT ? -EMLINK : 0;
}

static int link_once(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to)
{
	struct vfs *vfs = caller->vfs;
	struct place source;
	struct place destination;
	int err = resolve_existing(caller, from, &source);

	if (err == 0)
		err = resolve_free_name(caller, to, false, &destination);
	if (err == 0)
		err = check_link_source(vfs, source.node);
	if (err == 0 && mounts_are_apart(source.node->mount, destination.entry->parent->mount))
		err = -EXDEV;
	if (err == 0)
		err = copy_up(vfs, source.node, COPY_CONTENT_IF_READABLE);
	if (err != 0)
		return err;

	scoped_change(change, vfs);
	err = check_link_source(vfs, source.node);
	if (err < 0)
		return err;
	change_links(&change, source.node, 1);
	err = add_name(&change, destination.entry, source.node);
	if (err != 0)
		return err;
	source.node->linkable = false;
	witness_name(caller, VFS_CREATED, destination.entry, NULL);
	return 0;
}

int vfs_link(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to)
{
	scoped_session(caller->vfs);
	return retry_while_stale(link_once(caller, from, to));
}

int names_check_removable(struct vfs *vfs, struct entry *entry, struct node *node)
{
	if (!node->directory)
		return 0;
	return entry->fixed ? -EBUSY : listing_check_empty(vfs, node);
}

void names_drop(struct change *change, struct node *node)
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
	struct vfs *vfs = caller->vfs;
	scoped_change(change, vfs);
	struct entry *entry = place->entry;
	struct node *node = entry->node;

	if (entry->parent->mount->read_only)
		return -EROFS;
	if (!node)
		return -ENOENT;
	if (place->trailing_slash && !directory)
		return node->directory ? -EISDIR : -ENOTDIR;

	int err = may_remove_name(vfs, entry, node);

	if (err < 0)
		return err;
	if (directory != (node->directory != NULL))
		return directory ? -ENOTDIR : -EISDIR;
	err = names_check_removable(vfs, entry, node);
	if (err < 0)
		return err;
	names_drop(&change, node);
	change_directory(&change, entry->parent, directory ? -1 : 0);
	change_name(&change, entry, NULL);
	err = change_commit(&change);
	if (err != 0)
		return err;
	watch_note_removed(vfs, entry, node);
	witness_name(caller, VFS_REMOVED, entry, NULL);
	return 0;
}

int vfs_unlink(const struct vfs_caller *caller, struct vfs_path path)
{
	scoped_session(caller->vfs);
	struct place place;
	int err = resolve_name(caller, path, &place);

	if (err < 0)
		return err;
	return place.end == END_NAME ? remove_name(caller, &place, false) : -EISDIR;
}

int vfs_rmdir(const struct vfs_caller *caller, struct vfs_path path)
{
	scoped_session(caller->vfs);
	struct place place;
	int err = resolve_name(caller, path, &place);

	if (err < 0)
		return err;
	switch (place.end) {
	case END_NAME:
		err = remove_name(caller, &place, true);
		return err == -ENOTEMPTY && withhold_git_role(caller, place.entry->parent) ==
						    VFS_GIT_CLEAN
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
