/* Calls that change a file's mode, owner, times or size. */
#include <sys/time.h>
#include <utime.h>

#include "supervisor/guest/signals.h"
#include "syscalls/handlers/path.h"

static int name_file_checked(struct task *task, struct guest_fd dir, struct guest_ptr path,
			     unsigned flags, struct named_file *out)
{
	if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	return name_file(task, dir, path, flags, out);
}

long sys_fchmodat2(struct task *task, const struct fchmodat2_args *args)
{
	struct named_file name;
	int err = name_file_checked(task, args->dir, args->path, args->flags, &name);

	return err < 0 ? err : vfs_chmod(&task->caller, name.path, args->mode);
}

long sys_fchmod(struct task *task, const struct fchmod_args *args)
{
	return vfs_chmod(&task->caller, descriptor_path(args->fd), args->mode);
}

long sys_fchownat(struct task *task, const struct fchownat_args *args)
{
	struct named_file name;
	int err = name_file_checked(task, args->dir, args->path, args->flags, &name);

	return err < 0 ? err
		       : vfs_chown(&task->caller, name.path, (uid_t)args->uid, (gid_t)args->gid);
}

long sys_fchown(struct task *task, const struct fchown_args *args)
{
	return vfs_chown(&task->caller, descriptor_path(args->fd), (uid_t)args->uid,
			 (gid_t)args->gid);
}

/* With no times, both become the present. With no path, the descriptor is the file. */
static long set_times(struct task *task, const struct utimensat_args *args,
		      const struct timespec *given)
{
	const struct timespec now[2] = {{0, UTIME_NOW}, {0, UTIME_NOW}};
	const struct timespec *times = args->times.addr ? given : now;
	struct named_file name;

	if (!args->path.addr && args->dir.nr != AT_FDCWD)
		return args->flags ? -EINVAL
				   : vfs_utimens(&task->caller, descriptor_path(args->dir), times);

	int err = name_file_checked(task, args->dir, args->path, args->flags, &name);

	return err < 0 ? err : vfs_utimens(&task->caller, name.path, times);
}

long sys_utimensat(struct task *task, const struct utimensat_args *args)
{
	struct timespec times[2];
	int err = guest_read_optional(task, times, args->times, sizeof(times));

	return err < 0 ? err : set_times(task, args, times);
}

#if HAS_LEGACY_CALLS
long sys_futimesat(struct task *task, const struct futimesat_args *args)
{
	struct timeval given[2];
	struct timespec times[2];
	int err = guest_read_optional(task, given, args->times, sizeof(given));

	if (err < 0)
		return err;
	for (int i = 0; i < 2; i++) {
		if (given[i].tv_usec < 0 || given[i].tv_usec >= 1000000)
			return -EINVAL;
		times[i] = (struct timespec){given[i].tv_sec, given[i].tv_usec * 1000};
	}
	return set_times(task, &(struct utimensat_args){args->dir, args->path, args->times, 0},
			 times);
}

long sys_utime(struct task *task, const struct utime_args *args)
{
	struct utimbuf given;
	int err = guest_read_optional(task, &given, args->times, sizeof(given));

	if (err < 0)
		return err;
	return set_times(task, &(struct utimensat_args){CWD, args->path, args->times, 0},
			 (struct timespec[]){{given.actime, 0}, {given.modtime, 0}});
}
#endif

int check_size_limit(struct task *task, struct vfs_path path, off_t length)
{
	struct statx status;

	if (length < 0 || (rlim_t)length <= task_limit(task, RLIMIT_FSIZE) ||
	    vfs_stat(&task->caller, path, &status) < 0 || !S_ISREG(status.stx_mode) ||
	    (uint64_t)length <= status.stx_size)
		return 0;

	const siginfo_t info = signal_from(task->pid, SIGXFSZ, SI_USER);

	signal_thread(task->pid, task->tid, &info);
	return -EFBIG;
}

long sys_truncate(struct task *task, const struct truncate_args *args)
{
	struct named_file name;
	int err = name_file(task, CWD, args->path, 0, &name);

	if (err == 0)
		err = check_size_limit(task, name.path, (off_t)args->length);
	return err < 0 ? err : vfs_truncate(&task->caller, name.path, (off_t)args->length);
}
