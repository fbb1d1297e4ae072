#include "vfs/calls/open.h"

#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/monotonic.h"
#include "vfs/calls/audit_hook.h"
#include "vfs/calls/link.h"
#include "vfs/dev/dev.h"
#include "vfs/inotify/watch.h"
#include "vfs/locks/locks.h"
#include "vfs/lower/lookup.h"
#include "vfs/lower/withhold.h"
#include "vfs/overlay/copy_up.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/fifo.h"
#include "vfs/overlay/file_pool.h"
#include "vfs/overlay/quota.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/permission.h"
#include "vfs/proc/proc.h"
#include "vfs/resolve.h"
#include "vfs/tree/external.h"
#include "vfs/tree/tags.h"

/* The caller holds the node's lock, or is alone in knowing it. */
static int hand_over(struct vfs *vfs, struct node *node, struct scratch_file *file, int flags,
		     struct host_fd *out)
{
	struct statx status;
	int err = tag_add(*file, flags);

	if (err == 0 && (access_for(flags) & W_OK)) {
		node->flushed = false;
		err = quota_note_writer(vfs, node, node->state.backing);
	}
	if (err == 0 && node->backing_id.inode == 0) {
		err = stat_descriptor(file->fd, &status);
		if (err == 0)
			err = identity_add(vfs, file_id_of(&status), node);
		if (err == 0)
			node->backing_id = file_id_of(&status);
	}
	if (err == 0)
		*out = host_fd_move(&file->fd);
	return err;
}

static int open_backing(struct vfs *vfs, struct node *node, int flags, struct host_fd *out)
{
	scoped_scratch_file file = {HOST_FD_NONE};

	scoped_lock(&node->lock);
	if (!node->state.backing)
		return node->state.withheld ? -EACCES : -ESTALE;

	int err = scratch_open(vfs->scratch, scratch_content(node->state.backing), flags, &file);

	return err < 0 ? err : hand_over(vfs, node, &file, flags, out);
}

/* The inode is pinned and seen to be a regular file first, so no FIFO or device is ever opened. */
static int open_on_host(struct vfs *vfs, struct node *node, int flags, struct host_fd *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	scoped_host_file file = {HOST_FD_NONE};
	struct statx status;
	int err = lookup_pin_origin(vfs, node, &pin, &status);

	if (err < 0)
		return err;
	node->opened_on_host = true;
	err = withhold_open(vfs, node, pin, flags, &file, &status);
	if (err == 0)
		err = identity_add(vfs, file_id_of(&status), node);
	if (err == 0)
		err = change_note_opened(vfs, node->origin, node);
	if (err == 0)
		*out = host_fd_move(&file.fd);
	return err;
}

int open_content(struct vfs *vfs, struct node *node, int flags, struct host_fd *out)
{
	if (access_for(flags) & W_OK) {
		int err = node->executions > 0
				  ? -ETXTBSY
				  : copy_up(vfs, node,
					    flags & O_TRUNC ? COPY_NO_CONTENT : COPY_CONTENT);

		if (err == 0)
			err = lagging_check(vfs, node);
		if (err < 0)
			return err;
		if (flags & O_TRUNC)
			durability_note_truncation(vfs, node, 0);
	}
	if (node_state(node).source == SOURCE_HOST)
		return open_on_host(vfs, node, flags, out);
	return open_backing(vfs, node, flags, out);
}

static int publish_unnamed(struct vfs *vfs, struct node *node, struct node *parent, int flags)
{
	scoped_change(change, vfs);

	/* The entry never leads to the node, so /proc shows it as a deleted name. */
	pthread_mutex_lock(&parent->directory->lock);
	node->home = directory_find_or_add(vfs, parent, "#unnamed");
	pthread_mutex_unlock(&parent->directory->lock);
	if (!node->home)
		return -ENOMEM;
	node->linkable = !(flags & O_EXCL);
	change_state(&change, node)->attr.links = 0;
	return change_commit(&change);
}

/* With no entry, the file has no name. */
static int create(const struct vfs_caller *caller, struct node *parent, struct entry *entry,
		  int flags, mode_t mode, struct host_fd *out)
{
	struct vfs *vfs = caller->vfs;
	struct node *node = names_new_node(caller, parent, S_IFREG | (mode & ALLPERMS), NULL);
	scoped_scratch_file file = {HOST_FD_NONE};
	scoped_fd fd = HOST_FD_NONE;
	uint64_t backing = 0;
	int err = node ? janitor_take(vfs, flags, &backing, &file) : -ENOMEM;

	if (err < 0)
		return err;
	node->state.backing = backing;
	err = hand_over(vfs, node, &file, flags, &fd);
	if (err == 0)
		err = entry ? names_insert(vfs, entry, node)
			    : publish_unnamed(vfs, node, parent, flags);
	if (err < 0) {
		identity_remove(vfs, node->backing_id);
		quota_note_freed(vfs, backing);
		scratch_remove(vfs->scratch, scratch_content(backing));
		return err;
	}
	watch_note_file(vfs, node, IN_OPEN);
	node->witnessed = true;
	if (entry)
		witness_name(caller, VFS_CREATED, entry, NULL);
	*out = host_fd_move(&fd);
	return 0;
}

int open_new_file(const struct vfs_caller *caller, struct entry *entry, int flags, mode_t mode,
		  struct host_fd *out)
{
	return create(caller, entry->parent, entry, flags, mode, out);
}

static int open_missing(const struct vfs_caller *caller, const struct place *place, int flags,
			mode_t mode, struct host_fd *out)
{
	if (!(flags & O_CREAT))
		return -ENOENT;

	int err = may_add_name(caller->vfs, place->entry->parent);

	if (err == 0)
		err = open_new_file(caller, place->entry, flags, mode, out);
	return err == -EEXIST && !(flags & O_EXCL) ? -ESTALE : err;
}

static int check_open(const struct vfs_caller *caller, struct node *node, int flags)
{
	int access = access_for(flags);

	if (node->type == S_IFLNK)
		return -ELOOP;
	if (node->directory && ((access & W_OK) || (flags & O_CREAT)))
		return -EISDIR;
	if (node->type == S_IFREG && (access & W_OK) && may_change(node) < 0)
		return node->mount->read_only ? -EROFS : -EACCES;

	int err = may_read_content(caller, node, access);
	struct attributes attr = node_state(node).attr;

	if (err == 0 && (flags & O_NOATIME) && !may_own(caller->vfs, &attr))
		return -EPERM;
	return err;
}

static int open_node(const struct vfs_caller *caller, struct node *node, int flags,
		     struct host_fd *out)
{
	if (proc_is_thread_name(node) && (access_for(flags) & W_OK))
		return proc_open_to_rename(caller, node, out);

	int err = check_open(caller, node, flags);

	if (err < 0)
		return err;
	node->opened_at = monotonic_ms();
	switch (node->type) {
	case S_IFDIR:
		return handle_open(caller->vfs, node, flags, out);
	case S_IFREG:
		if (proc_owns(node))
			return proc_open(caller->vfs, node, out);
		if (node->locked)
			locks_note_reopening(caller, node);
		return open_content(caller->vfs, node, flags, out);
	case S_IFIFO:
		return fifo_open(caller, node, flags, out);
	case S_IFSOCK:
		return -ENXIO;
	default:
		return dev_open(caller, node, flags, out);
	}
}

static int open_once(const struct vfs_caller *caller, struct vfs_path path, int flags, mode_t mode,
		     struct host_fd *out)
{
	struct place place;
	int err = (flags & O_CREAT ? resolve_to_create : resolve)(caller, path, &place);
	struct node *node = err < 0 ? NULL : place.node;

	if (err < 0)
		return err;
	if (!node && place.end == END_NAME)
		return open_missing(caller, &place, flags, mode, out);
	if ((flags & O_CREAT) && (flags & O_EXCL))
		return -EEXIST;
	if ((flags & O_DIRECTORY) && (!node || !node->directory))
		return -ENOTDIR;
	if (node && (flags & O_TMPFILE) == O_TMPFILE) {
		err = may_add_name(caller->vfs, node);
		return err < 0 ? err : create(caller, node, NULL, flags, mode, out);
	}
	if (!node)
		return foreign_reopen(caller->vfs, &place.descriptor, flags, out);
	if (flags & O_PATH)
		return handle_open(caller->vfs, node, flags, out);
	/* /dev/stdout must reach the operator even if it is a file in the project. */
	if (place.end == END_DESCRIPTOR && node->type == S_IFREG &&
	    foreign_share_inherited(caller->vfs, file_id_of(&place.descriptor.real), flags, out) ==
		    0)
		return 0;
	err = open_node(caller, node, flags, out);
	if (err == 0)
		watch_note_file(caller->vfs, node, IN_OPEN);
	if (err == 0 && node->type == S_IFREG && (access_for(flags) & W_OK))
		witness_file(caller, VFS_WRITTEN, node);
	return err;
}

static uint64_t hash_call(struct vfs_path path, int flags)
{
	return hash_bytes(path.text, strlen(path.text), (uint64_t)path.dir << 32 | (unsigned)flags);
}

/* Writes are not seen, so a file whose every write is synced needs its name on the disk now. */
static int sync_names(struct vfs *vfs, struct host_fd *opened)
{
	scoped_lock(&vfs->changes);

	const int err = journal_enabled(&vfs->journal) ? durability_sync(vfs) : 0;

	if (err < 0)
		host_fd_close(opened);
	return err;
}

int vfs_open(const struct vfs_caller *caller, struct vfs_path path, int flags, mode_t mode,
	     struct host_fd *out)
{
	const int tmpfile_bit = O_TMPFILE & ~O_DIRECTORY;

	if (flags & O_PATH)
		flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW;
	if ((flags & O_CREAT) && (flags & O_DIRECTORY))
		return -EINVAL;
	if ((flags & tmpfile_bit) && (!(flags & O_DIRECTORY) || (flags & O_ACCMODE) == O_RDONLY))
		return -EINVAL;
	path.follow = !(flags & O_NOFOLLOW) && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);

	scoped_session(caller->vfs);
	struct vfs_wait *wait = caller->wait;

	/* The other side may have opened the FIFO and removed its name since. */
	if (wait->fifo && wait->fifo_call == hash_call(path, flags))
		return fifo_resume_open(wait, flags, out);

	int result = retry_while_stale(open_once(caller, path, flags, mode, out));

	if (result == VFS_WAIT)
		wait->fifo_call = hash_call(path, flags);
	return result == 0 && (flags & O_DSYNC) && (access_for(flags) & W_OK)
		       ? sync_names(caller->vfs, out)
		       : result;
}

static int open_program_once(const struct vfs_caller *caller, struct vfs_path path,
			     struct host_fd *out, struct node **node)
{
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node) {
		*node = NULL;
		return foreign_open_program(caller->vfs, &place.descriptor, out);
	}
	if (place.node->type != S_IFREG || mount_is_kernel(place.node->mount))
		return place.node->type == S_IFLNK ? -ELOOP : -EACCES;
	err = may_read_content(caller, place.node, X_OK);
	if (err == 0)
		err = open_content(caller->vfs, place.node, O_RDONLY, out);
	if (err == 0)
		*node = vfs_program_hold(place.node);
	return err;
}

int vfs_open_program(const struct vfs_caller *caller, struct vfs_path path, struct host_fd *out,
		     struct node **node)
{
	scoped_session(caller->vfs);
	return retry_while_stale(open_program_once(caller, path, out, node));
}

bool vfs_describe_opened(struct vfs *vfs, struct host_fd file, char path[PATH_MAX])
{
	scoped_session(vfs);
	struct statx status;
	struct node *node = stat_descriptor(file, &status) == 0
				    ? identity_node(vfs, file_id_of(&status))
				    : NULL;
	bool deleted;

	if (!node || node_path(node, path, &deleted) < 0)
		path[0] = '\0';
	return node &&
	       same_file(file_id_of(&status), (struct file_id){node->device, node->inode}) &&
	       !foreign_is_inherited(vfs, file_id_of(&status));
}

struct node *vfs_program_hold(struct node *node)
{
	if (node)
		node->executions++;
	return node_pin(node);
}

void vfs_program_release(struct node *node)
{
	if (node)
		node->executions--;
	node_unpin(node);
}
