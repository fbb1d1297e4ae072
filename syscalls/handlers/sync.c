/* Calls about when data takes room on the disk, reaches it, or leaves the cache. */
#include "supervisor/limits/metering.h"
#include "syscalls/handlers/path.h"

/* Whether the call is valid, and makes the file at least as long as the extent's end. */
static bool sets_size(struct task *task, struct guest_fd fd, struct vfs_extent extent)
{
	if ((extent.mode & ~FALLOC_FL_ZERO_RANGE) != 0 || extent.offset < 0 || extent.length <= 0 ||
	    extent.length > INT64_MAX - extent.offset)
		return false;

	const int flags = vfs_descriptor_flags(&task->caller, fd.nr);

	return flags >= 0 && ((flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR);
}

long sys_fallocate(struct task *task, const struct fallocate_args *args)
{
	const struct vfs_extent extent = {(int)args->mode, (off_t)args->offset,
					  (off_t)args->length};
	int err = 0;

	if (sets_size(task, args->fd, extent))
		err = check_size_limit(task, descriptor_path(args->fd),
				       extent.offset + extent.length);
	if (err < 0)
		return err;
	return vfs_fallocate(&task->caller, args->fd.nr, extent, metering_memory_left());
}

long sys_ftruncate(struct task *task, const struct ftruncate_args *args)
{
	/* Its descriptor may be one for reading; see vfs/calls/metadata.h. */
	if (task_runs(task, "truncate") && descriptor_type(task, args->fd) == S_IFREG &&
	    (vfs_descriptor_flags(&task->caller, args->fd.nr) & (O_ACCMODE | O_NONBLOCK)) ==
		    O_NONBLOCK) {
		const struct vfs_path path = descriptor_path(args->fd);
		const int err = check_size_limit(task, path, (off_t)args->length);

		return err < 0 ? err : vfs_truncate(&task->caller, path, (off_t)args->length);
	}
	vfs_note_truncation(&task->caller, args->fd.nr, (uint64_t)args->length);
	return CALL_CONTINUE;
}

/* The kernel then syncs the data, which is of no use without its name. */
long sys_fsync(UNUSED struct task *task, UNUSED const struct fsync_args *args)
{
	int err = vfs_sync();

	return err < 0 ? err : CALL_CONTINUE;
}

long sys_sync(UNUSED struct task *task, UNUSED const struct sync_args *args)
{
	vfs_sync_all(); /* sync(2) cannot fail */
	return 0;
}

long sys_syncfs(struct task *task, const struct syncfs_args *args)
{
	long type = descriptor_type(task, args->fd);

	return type < 0 ? type : vfs_sync_all();
}

long sys_sync_file_range(struct task *task, const struct sync_file_range_args *args)
{
	const unsigned known =
		SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
	const long type = descriptor_type(task, args->fd);

	if (type < 0)
		return type;
	if ((args->flags & ~known) || (off_t)args->offset < 0 || (off_t)args->size < 0)
		return -EINVAL;
	return type == S_IFREG || type == S_IFDIR ? 0 : -ESPIPE;
}

long sys_fadvise64(struct task *task, const struct fadvise64_args *args)
{
	const long type = descriptor_type(task, args->fd);

	if (type < 0 || type == S_IFIFO)
		return type < 0 ? type : -ESPIPE;
	return args->advice >= POSIX_FADV_NORMAL && args->advice <= POSIX_FADV_NOREUSE &&
			       (off_t)args->size >= 0
		       ? 0
		       : -EINVAL;
}

long sys_readahead(struct task *task, const struct readahead_args *args)
{
	long type = descriptor_type(task, args->fd);

	if (type < 0)
		return type;
	return type == S_IFREG ? 0 : -EINVAL;
}
