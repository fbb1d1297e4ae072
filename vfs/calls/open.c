/* open(2), and opening a program for exec. */
#include "base/hash.h"
#include "base/monotonic.h"
#include "vfs/calls/audit_hook.h"
#include "vfs/calls/cached_listings.h"
#include "vfs/calls/link.h"
#include "vfs/calls/metadata.h"
#include "vfs/calls/open_ahead.h"
#include "vfs/dev/dev.h"
#include "vfs/inotify/inotify.h"
#include "vfs/locks/locks.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/content.h"
#include "vfs/overlay/fifo.h"
#include "vfs/overlay/stale_fds.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/overlay/writers.h"
#include "vfs/permission.h"
#include "vfs/proc/files.h"
#include "vfs/resolve.h"
#include "vfs/tree/external.h"
#include <linux/openat2.h>

static int open_missing(const struct vfs_caller *caller, const struct place *place, int flags,
			mode_t mode, struct host_fd *out)
{
	if (!(flags & O_CREAT))
		return cached_listing_note_miss(place, -ENOENT);

	int err = may_add_name(place->entry->parent);

	if (err == 0)
		err = create_file(caller, place->entry->parent, place->entry, flags, mode, out);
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

	if (err == 0 && (flags & O_NOATIME) && !may_own(&attr))
		return -EPERM;
	return err;
}

static int open_node(const struct vfs_caller *caller, struct node *node, int flags,
		     struct host_fd *out)
{
	if (proc_is_writable(node) && (access_for(flags) & W_OK))
		return proc_open_to_write(caller, node, out);

	int err = check_open(caller, node, flags);

	if (err < 0)
		return err;
	node->use.opened_at = monotonic_ms();
	switch (node->type) {
	case S_IFDIR:
		return stand_in_open(node, flags, cached_listing_offer(caller, node), out);
	case S_IFREG:
		if (node->proc)
			return proc_open(node, out);
		/* To close the descriptor for want of room would end the caller's locks. */
		if (node->use.locked && vfs.guests.check_room &&
		    vfs.guests.check_room(caller->tid) < 0)
			return -EMFILE;
		audit_opening(caller, node, access_for(flags) & R_OK);
		err = open_content(node, metadata_open_flags(caller, node, flags), out);
		if (err == 0)
			locks_note_opening(caller, node);
		if (err == 0 && (access_for(flags) & W_OK))
			node->use.writer = caller->pid;
		if (err == 0 && (flags & O_TRUNC))
			metadata_note_truncation(node);
		return err;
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
		err = directory_removed(node) ? -EPERM : may_add_name(node); /* as on ext4 */
		return err < 0 ? err : create_file(caller, node, NULL, flags, mode, out);
	}
	if (!node)
		return external_reopen(&place.descriptor, flags, out);
	if (flags & O_PATH)
		return stand_in_open(node, flags, false, out);
	if ((node->type == S_IFIFO || node->use.locked) && (path.restrictions & RESOLVE_CACHED))
		return -EAGAIN;
	/* /dev/stdout must reach the operator even if it is a file in the project. */
	if (place.end == END_DESCRIPTOR && node->type == S_IFREG &&
	    external_share_inherited(file_id_of(&place.descriptor.real), flags, out) == 0)
		return 0;
	err = open_node(caller, node, flags, out);
	/* If the host has removed or replaced the file, only the descriptor still leads to it. */
	if (place.end == END_DESCRIPTOR && access_for(flags) == R_OK &&
	    (err == -ESTALE || (err == 0 && node_state(node).is_metacopy)) &&
	    descriptor_is_of_host(&place.descriptor)) {
		host_fd_close(out);
		err = descriptor_reopen_hosts(&place.descriptor, flags, out);
	}
	if (err == 0)
		inotify_note_file(node, IN_OPEN);
	if (err != 0 || node->type != S_IFREG)
		return err;
	bases_note_open(caller->pid, node, flags);
	open_ahead_note_open(caller, path, flags, node);
	if (access_for(flags) & W_OK)
		audit_file(caller, VFS_WRITTEN, node);
	return 0;
}

static uint64_t hash_call(struct vfs_path path, int flags)
{
	return hash_bytes(path.text, strlen(path.text), (uint64_t)path.dir << 32 | (unsigned)flags);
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

	scoped_session();
	struct vfs_wait *wait = caller->wait;

	/* The other side may have opened the FIFO and removed its name since. */
	if (wait->fifo && wait->fifo_call == hash_call(path, flags))
		return fifo_resume_open(wait, flags, out);

	int result = retry_while_stale(open_once(caller, path, flags, mode, out));

	if (result == VFS_WAIT)
		wait->fifo_call = hash_call(path, flags);
	if (result != 0 || !(flags & O_DSYNC) || !(access_for(flags) & W_OK))
		return result;
	/* Writes are not seen, so a file whose every write is synced needs its name on the disk
	 * now. */
	result = vfs_sync();
	if (result < 0)
		host_fd_close(out);
	return result;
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
		return external_open_program(&place.descriptor, out);
	}
	if (place.node->type != S_IFREG || mount_is_kernel(place.node->mount))
		return place.node->type == S_IFLNK ? -ELOOP : -EACCES;
	err = may_read_content(caller, place.node, X_OK);
	if (err == 0)
		err = open_content(place.node, O_RDONLY, out);
	if (err != 0)
		return err;
	if (writers_exist(place.node, *out)) {
		host_fd_close(out);
		return -ETXTBSY;
	}
	place.node->use.executions++;
	*node = node_pin(place.node);
	return 0;
}

int vfs_open_program(const struct vfs_caller *caller, struct vfs_path path, struct host_fd *out,
		     struct node **node)
{
	scoped_session();
	return retry_while_stale(open_program_once(caller, path, out, node));
}

bool vfs_describe_opened(struct host_fd file, char path[PATH_MAX])
{
	scoped_session();
	struct statx status;
	struct node *node =
		stat_descriptor(file, &status) == 0 ? identity_node(file_id_of(&status)) : NULL;
	bool deleted;

	if (!node || node_path(node, path, &deleted) < 0)
		path[0] = '\0';
	return node && same_file(file_id_of(&status), node_file_id(node)) &&
	       !external_is_inherited(file_id_of(&status));
}

void vfs_program_release(struct node *node)
{
	if (node)
		node->use.executions--;
	node_unpin(node);
}
