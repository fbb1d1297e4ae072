/* fallocate(2). It is made here, since it can take any amount of room in no time at all. */
#include <sys/param.h>

#include "vfs/overlay/change.h"
#include "vfs/overlay/quota.h"
#include "vfs/tree/external.h"

enum {
	SLOW_BYTES = 16 << 20
};

/* In a file with holes, all of the extent may be new. */
static uint64_t bytes_needed(struct host_fd file, struct vfs_extent extent)
{
	const uint64_t end = (uint64_t)extent.offset + (uint64_t)extent.length;
	struct statx status;

	if (extent.mode &
	    (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE))
		return 0;
	if (stat_descriptor(file, &status) < 0 || status.stx_blocks * S_BLKSIZE < status.stx_size)
		return (uint64_t)extent.length;
	return MIN(end - MIN(end, status.stx_size), (uint64_t)extent.length);
}

static int allocate(struct host_fd file, struct vfs_extent extent)
{
	if (extent.length > SLOW_BYTES)
		vfs.guests.going_slow();
	return (int)checked(fallocate(file.raw, extent.mode, extent.offset, extent.length));
}

static int allocate_in_scratch(struct node *node, uint64_t backing, struct vfs_extent extent)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	int err = scratch_open(vfs.scratch, scratch_content(backing), O_WRONLY, &file);
	const uint64_t bytes = err < 0 ? 0 : bytes_needed(file.fd, extent);

	if (err == 0)
		err = quota_reserve(bytes);
	if (err != 0)
		return err;
	if (extent.mode & ~FALLOC_FL_KEEP_SIZE)
		change_note_truncation(node, (uint64_t)extent.offset);
	err = allocate(file.fd, extent);

	/* The number may have been another description's by the time that its access was read. */
	lock_take(&node->lock);
	if (node->state.backing && quota_note_writer(node, backing) < 0)
		err = -ENOMEM;
	lock_release(&node->lock);
	quota_settle(bytes, backing);
	return err;
}

static int check(const struct descriptor *descriptor, int flags, struct vfs_extent extent)
{
	if (descriptor->path_only)
		return -EBADF;
	if (extent.offset < 0 || extent.length <= 0)
		return -EINVAL;
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || (flags & O_ACCMODE) == O_ACCMODE)
		return -EBADF;
	if (!S_ISREG(descriptor->real.stx_mode))
		return S_ISFIFO(descriptor->real.stx_mode) ? -ESPIPE : -ENODEV;
	return extent.length > INT64_MAX - extent.offset ? -EFBIG : 0;
}

int vfs_fallocate(const struct vfs_caller *caller, int fd, struct vfs_extent extent,
		  uint64_t external_room)
{
	scoped_session();
	scoped_fd file = HOST_FD_NONE;
	struct descriptor descriptor;
	int err = descriptor_identify(caller->tid, fd, &descriptor);

	if (err == 0)
		err = check(&descriptor, vfs_descriptor_flags(caller, fd), extent);
	if (err != 0)
		return err;

	const uint64_t backing = descriptor.node ? node_state(descriptor.node).backing : 0;

	if (backing && !external_is_inherited(file_id_of(&descriptor.real)))
		return allocate_in_scratch(descriptor.node, backing, extent);
	err = external_reopen(&descriptor, O_WRONLY, &file);
	if (err < 0)
		return err;
	return bytes_needed(file, extent) > external_room ? -ENOSPC : allocate(file, extent);
}
