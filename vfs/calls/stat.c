/* The calls that only ask: stat, statfs, access and readlink. */
#include "vfs/calls/stat.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "vfs/calls/prefetch.h"
#include "vfs/dev/dev.h"
#include "vfs/lower/lookup.h"
#include "vfs/overlay/quota.h"
#include "vfs/permission.h"
#include "vfs/proc/proc.h"
#include "vfs/resolve.h"

enum {
	BLOCK_SIZE = 4096
};

static struct statx_timestamp stamp_of(struct timespec time)
{
	return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (uint32_t)time.tv_nsec};
}

static void take_from_backing(struct node_state *state, const struct statx *backing)
{
	struct attributes *attr = &state->attr;
	struct timespec ctime = time_of(backing->stx_ctime);
	bool untouched = same_time(ctime, state->filled) &&
			 same_time(time_of(backing->stx_mtime), attr->mtime);

	if (!untouched && later_time(ctime, attr->ctime))
		attr->ctime = ctime;
	attr->size = backing->stx_size;
	attr->blocks = backing->stx_blocks;
	attr->atime = time_of(backing->stx_atime);
	attr->mtime = time_of(backing->stx_mtime);
}

static void fill(struct node *node, const struct attributes *attr, struct timespec birth,
		 struct statx *out)
{
	*out = (struct statx){
		.stx_mask = STATX_BASIC_STATS | (birth.tv_sec ? STATX_BTIME : 0),
		.stx_blksize = BLOCK_SIZE,
		.stx_nlink = attr->links,
		.stx_uid = attr->uid,
		.stx_gid = attr->gid,
		.stx_mode = (uint16_t)attr->mode,
		.stx_ino = node->inode,
		.stx_size = attr->size,
		.stx_blocks = attr->blocks,
		.stx_atime = stamp_of(attr->atime),
		.stx_btime = stamp_of(birth),
		.stx_ctime = stamp_of(attr->ctime),
		.stx_mtime = stamp_of(attr->mtime),
		.stx_rdev_major = major(attr->rdev),
		.stx_rdev_minor = minor(attr->rdev),
		.stx_dev_major = major(node->device),
		.stx_dev_minor = minor(node->device),
	};
}

int status_of(struct vfs *vfs, struct node *node, const struct statx *real, struct statx *out)
{
	struct statx backing;

	if (real && same_file(file_id_of(real), (struct file_id){node->device, node->inode}))
		lookup_take_status(vfs, node, real);
	else
		lookup_revalidate(vfs, node);

	scoped_lock(&node->lock);

	struct node_state state = node->state;

	if (state.backing && !(real && same_file(file_id_of(real), node->backing_id))) {
		int err = scratch_stat(vfs->scratch, scratch_content(state.backing), &backing);

		if (err < 0)
			return err == -ENOENT ? -EIO : err;
		real = &backing;
	}
	if (state.backing)
		take_from_backing(&state, real);
	fill(node, &state.attr, node->birth, out);
	return 0;
}

int vfs_stat(const struct vfs_caller *caller, struct vfs_path path, struct statx *out)
{
	scoped_session(caller->vfs);
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node) {
		*out = place.descriptor.real;
		return 0;
	}
	if (place.end == END_NAME)
		prefetch_consider(caller->vfs, place.entry->parent, place.node->inode);
	return status_of(caller->vfs, place.node,
			 place.end == END_DESCRIPTOR ? &place.descriptor.real : NULL, out);
}

static int statfs_of_node(struct vfs *vfs, struct node *node, struct statfs *out)
{
	static const long kernel_types[] = {
		[MOUNT_PROC] = PROC_SUPER_MAGIC,
		[MOUNT_SYS] = SYSFS_MAGIC,
		[MOUNT_DEV] = TMPFS_MAGIC,
	};
	const struct mount *mount = node->mount;

	/* Whatever is written lands in the scratch layer, so that is whose free space counts. */
	if (fstatfs(vfs->scratch.data.raw, out) < 0)
		return last_error();
	quota_apply_to(vfs, out);
	if (mount_is_kernel(mount)) {
		*out = (struct statfs){.f_type = kernel_types[mount->kind],
				       .f_bsize = BLOCK_SIZE,
				       .f_frsize = BLOCK_SIZE,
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
	scoped_session(caller->vfs);
	scoped_pin pin = {HOST_FD_NONE};
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (place.node)
		return statfs_of_node(caller->vfs, place.node, out);
	err = descriptor_pin(caller->vfs, &place.descriptor, &pin);
	return err < 0 ? err : (int)checked(fstatfs(pin.fd.raw, out));
}

int vfs_access(const struct vfs_caller *caller, struct vfs_path path, int mode)
{
	if (mode & ~(R_OK | W_OK | X_OK))
		return -EINVAL;

	scoped_session(caller->vfs);
	struct place place;
	int err = resolve_existing(caller, path, &place);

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
	return may_access(caller->vfs, node, mode);
}

int vfs_readlink(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX])
{
	scoped_session(caller->vfs);
	struct place place;
	int err = resolve_existing(caller, path, &place);

	if (err < 0)
		return err;
	if (!place.node || place.node->type != S_IFLNK)
		return path.text[0] ? -EINVAL : -ENOENT;
	if (!place.node->link)
		return proc_readlink(caller, place.node, out);

	size_t length = strlen(place.node->link);

	memcpy(out, place.node->link, length + 1);
	return (int)length;
}
