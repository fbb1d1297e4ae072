/* The commands of fcntl that do not pass, and flock. */
#include <sys/file.h>

#include "supervisor/limits/metering.h"
#include "syscalls/handlers/handlers.h"

static int replace_descriptor(void *task, int fd, struct host_fd file, bool close_on_exec)
{
	return guest_replace_fd(task, (struct guest_fd){fd}, file, close_on_exec);
}

static struct vfs_lock_request request_for(struct task *task, struct guest_fd fd,
					   enum vfs_lock_style style, bool wait)
{
	return (struct vfs_lock_request){.fd = fd.nr,
					 .style = style,
					 .wait = wait,
					 .replace = replace_descriptor,
					 .self = task};
}

long sys_flock(struct task *task, const struct flock_args *args)
{
	struct vfs_lock_request request =
		request_for(task, args->fd, VFS_LOCK_FLOCK, !(args->operation & LOCK_NB));

	switch (args->operation & ~LOCK_NB) {
	case LOCK_SH:
		request.range.l_type = F_RDLCK;
		break;
	case LOCK_EX:
		request.range.l_type = F_WRLCK;
		break;
	case LOCK_UN:
		request.range.l_type = F_UNLCK;
		break;
	default:
		return -EINVAL;
	}
	return vfs_lock_set(&task->caller, &request);
}

static long lock_range(struct task *task, const struct fcntl_args *args)
{
	int command = args->command;
	bool of_process = command == F_GETLK || command == F_SETLK || command == F_SETLKW;
	struct vfs_lock_request request =
		request_for(task, args->fd, of_process ? VFS_LOCK_POSIX : VFS_LOCK_OFD,
			    command == F_SETLKW || command == F_OFD_SETLKW);
	struct guest_ptr range = {args->argument};
	int err = guest_read(task, &request.range, range, sizeof(request.range));

	if (err < 0)
		return err;
	if (command != F_GETLK && command != F_OFD_GETLK)
		return vfs_lock_set(&task->caller, &request);
	err = vfs_lock_test(&task->caller, &request);
	return err < 0 ? err : guest_write(task, range, &request.range, sizeof(request.range));
}

long sys_fcntl(struct task *task, const struct fcntl_args *args)
{
	pid_t owner = (pid_t)args->argument;

	if (args->command == F_SETPIPE_SZ) {
		metering_note_pipe_size((uint32_t)args->argument);
		return CALL_CONTINUE;
	}
	if (args->command != F_SETOWN)
		return lock_range(task, args);
	/* Only the caller's own id is sure to mean the same when the kernel looks it up. */
	return owner == 0 || owner == task->pid || owner == -task->pid ? CALL_CONTINUE : -EPERM;
}
