/* The calls that only ask: stat, statfs, access and readlink. */
#include <linux/magic.h>
#include <sys/statvfs.h>

#include "vfs/calls/cached_listings.h"
#include "vfs/calls/directory.h"
#include "vfs/calls/prefetch.h"
#include "vfs/dev/dev.h"
#include "vfs/overlay/getattr.h"
#include "vfs/overlay/quota.h"
#include "vfs/permission.h"
#include "vfs/proc/listing.h"
#include "vfs/proc/readlink.h"
#include "vfs/resolve.h"

static int resolve_to_ask(const struct vfs_caller *caller, struct vfs_path path, struct place *out)
{
	const int err = resolve_existing(caller, path, out);
	char name[PATH_MAX];
	struct place named;

	if (err == 0 && !out->node && proc_name_open_file(&out->descriptor, name) &&
	    resolve_existing(caller, (struct vfs_path){AT_FDCWD, .text = name}, &named) == 0 &&
	    named.node && named.node->proc)
		out->node = named.node;
	return cached_listing_note_miss(out, err);
}

static int stat_once(const struct vfs_caller *caller, struct vfs_path path, struct statx *out)
{
	struct place place;
	int err = resolve_to_ask(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node) {
		*out = place.descriptor.real;
		/* On Linux, a pipe or the like belongs to the user who has made it. */
		if (vfs_users_can_change() && out->stx_uid == vfs.operator_ids.uid) {
			out->stx_uid = acting_owner().uid;
			out->stx_gid = acting_owner().gid;
		}
		return 0;
	}
	if (place.end == END_NAME)
		prefetch_consider(place.entry->parent, place.node->inode);
	err = node_getattr(place.node, place.end == END_DESCRIPTOR ? &place.descriptor.real : NULL,
			   out);
	if (err == 0 && place.node->proc)
		proc_complete_status(*place.node->proc, out);
	/* Git goes by whole seconds, and would take an edited copy for the host's own edit. */
	if (err == 0 && place.node->origin &&
	    !same_time(time_of(out->stx_mtime), node_state(place.node).attr.mtime) &&
	    git_role_in(caller, place.node) > VFS_NOT_GIT)
		out->stx_ino ^= 1U << 31;
	/* A file that has just lost its name may have lost its content too. */
	return err == 0 && out->stx_nlink == 0 && place.end == END_NAME &&
			       place.entry->node != place.node
		       ? -ESTALE
		       : err;
}

int vfs_stat(const struct vfs_caller *caller, struct vfs_path path, struct statx *out)
{
	scoped_session();
	return retry_while_stale(stat_once(caller, path, out));
}

static int statfs_of_node(struct node *node, struct statfs *out)
{
	static const long kernel_types[] = {
		[MOUNT_PROC] = PROC_SUPER_MAGIC,
		[MOUNT_SYS] = SYSFS_MAGIC,
		[MOUNT_DEV] = TMPFS_MAGIC,
	};
	const struct mount *mount = node->mount;

	/* Whatever is written lands in the scratch layer, so that is whose free space counts. */
	if (fstatfs(vfs.scratch.data.raw, out) < 0)
		return last_error();
	quota_apply_to(out);
	if (mount_is_kernel(mount)) {
		*out = (struct statfs){.f_type = kernel_types[mount->kind],
				       .f_bsize = SHOWN_BLOCK_SIZE,
				       .f_frsize = SHOWN_BLOCK_SIZE,
				       .f_namelen = NAME_MAX,
				       .f_flags = out->f_flags};
		if (dev_is_terminal_place(node))
			out->f_type = DEVPTS_SUPER_MAGIC;
	}
	if (mount->read_only)
		out->f_flags |= ST_RDONLY;
	return 0;
}

int vfs_statfs(const struct vfs_caller *caller, struct vfs_path path, struct statfs *out)
{
	scoped_session();
	scoped_pin pin = {HOST_FD_NONE};
	struct place place;
	int err = resolve_to_ask(caller, path, &place);

	if (err < 0)
		return err;
	if (place.node)
		return statfs_of_node(place.node, out);
	err = descriptor_pin(&place.descriptor, &pin);
	return err < 0 ? err : (int)checked(fstatfs(pin.fd.raw, out));
}

int vfs_access(const struct vfs_caller *caller, struct vfs_path path, int mode)
{
	if (mode & ~(R_OK | W_OK | X_OK))
		return -EINVAL;

	scoped_session();
	struct place place;
	int err = cached_listing_note_miss(&place, resolve_existing(caller, path, &place));

	if (err < 0 || mode == F_OK)
		return err;
	if (!place.node)
		return (place.descriptor.real.stx_mode >> 6 & mode) == mode ? 0 : -EACCES;

	struct node *node = place.node;
	bool stored = node->type == S_IFREG || node->type == S_IFDIR || node->type == S_IFLNK;

	if ((mode & W_OK) && stored && may_change(node) < 0)
		return node->mount->read_only ? -EROFS : -EACCES;
	if ((mode & X_OK) && node->directory && node->directory->barred)
		return -EACCES;
	return may_access(node, mode);
}

int vfs_readlink(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX])
{
	scoped_session();
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node || place.node->type != S_IFLNK)
		return path.text[0] ? -EINVAL : -ENOENT;
	if (!place.node->link)
		return proc_readlink(caller, place.node, out);
	return (int)(stpcpy(out, place.node->link) - out);
}

int vfs_host_socket(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX])
{
	scoped_session();
	struct place place;
	bool deleted;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node || place.node->type != S_IFSOCK ||
	    node_state(place.node).source != SOURCE_HOST)
		return -ENOTSOCK;
	return node_path(place.node, out, &deleted);
}
