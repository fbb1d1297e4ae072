/* Calls that ask about a file. */
#include <sys/sysmacros.h>

#include "base/stat.h"
#include "syscalls/handlers/path.h"

static long write_stat(struct task *task, struct guest_ptr to, const struct statx *from)
{
	const struct stat status = {
		.st_dev = makedev(from->stx_dev_major, from->stx_dev_minor),
		.st_ino = from->stx_ino,
		.st_nlink = from->stx_nlink,
		.st_mode = from->stx_mode,
		.st_uid = from->stx_uid,
		.st_gid = from->stx_gid,
		.st_rdev = makedev(from->stx_rdev_major, from->stx_rdev_minor),
		.st_size = (off_t)from->stx_size,
		.st_blksize = from->stx_blksize,
		.st_blocks = (blkcnt_t)from->stx_blocks,
		.st_atim = time_of(from->stx_atime),
		.st_mtim = time_of(from->stx_mtime),
		.st_ctim = time_of(from->stx_ctime),
	};

	return guest_write(task, to, &status, sizeof(status));
}

static int stat_at(struct task *task, struct guest_fd dir, struct guest_ptr path, unsigned flags,
		   struct statx *out)
{
	struct named_file name;

	if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE))
		return -EINVAL;
	/* Since Linux 6.11 a null path counts as an empty one. */
	if (!path.addr && (flags & AT_EMPTY_PATH))
		return vfs_stat(&task->caller, (struct vfs_path){dir.nr, "", .empty_ok = true},
				out);

	int err = name_file(task, dir, path, flags, &name);

	return err < 0 ? err : vfs_stat(&task->caller, name.path, out);
}

long sys_newfstatat(struct task *task, const struct newfstatat_args *args)
{
	struct statx status;
	int err = stat_at(task, args->dir, args->path, args->flags, &status);

	return err < 0 ? err : write_stat(task, args->status, &status);
}

long sys_fstat(struct task *task, const struct fstat_args *args)
{
	if (args->fd.nr < 0)
		return -EBADF;
	return sys_newfstatat(
		task, &(struct newfstatat_args){args->fd, {0}, args->status, AT_EMPTY_PATH});
}

long sys_statx(struct task *task, const struct statx_args *args)
{
	struct statx status;

	if ((args->mask & STATX__RESERVED) ||
	    (args->flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
		return -EINVAL;

	int err = stat_at(task, args->dir, args->path, args->flags, &status);

	return err < 0 ? err : guest_write(task, args->status, &status, sizeof(status));
}

static long answer_statfs(struct task *task, struct vfs_path path, struct guest_ptr to)
{
	struct statfs status;
	int err = vfs_statfs(&task->caller, path, &status);

	return err < 0 ? err : guest_write(task, to, &status, sizeof(status));
}

long sys_statfs(struct task *task, const struct statfs_args *args)
{
	struct named_file name;
	int err = name_file(task, CWD, args->path, 0, &name);

	return err < 0 ? err : answer_statfs(task, name.path, args->status);
}

long sys_fstatfs(struct task *task, const struct fstatfs_args *args)
{
	if (args->fd.nr < 0)
		return -EBADF;
	return answer_statfs(task, (struct vfs_path){args->fd.nr, "", .empty_ok = true},
			     args->status);
}

long sys_faccessat2(struct task *task, const struct faccessat2_args *args)
{
	struct named_file name;

	if (args->flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -EINVAL;

	int err = name_file(task, args->dir, args->path, args->flags, &name);
	struct vfs_caller caller = task->caller;

	caller.as_real_user = !(args->flags & AT_EACCESS);
	return err < 0 ? err : vfs_access(&caller, name.path, args->mode);
}

long sys_readlinkat(struct task *task, const struct readlinkat_args *args)
{
	struct named_file name;
	char text[PATH_MAX];

	if (args->size <= 0)
		return -EINVAL;

	int err =
		name_file(task, args->dir, args->path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, &name);
	int length = err < 0 ? err : vfs_readlink(&task->caller, name.path, text);

	if (length < 0)
		return length;
	if (length > args->size)
		length = args->size;
	err = guest_write(task, args->buffer, text, (size_t)length);
	return err < 0 ? err : length;
}
