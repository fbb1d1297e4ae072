/* inotify. */
#include <sys/inotify.h>

#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/path.h"

long sys_inotify_init1(struct task *task, const struct inotify_init1_args *args)
{
	if (emulate(task, 0))
		return CALL_DEFERRED; /* so that it gets a trapped number */

	scoped_fd watcher = HOST_FD_NONE;
	int err = args->flags & ~(IN_CLOEXEC | IN_NONBLOCK)
			  ? -EINVAL
			  : vfs_inotify_create(args->flags & IN_NONBLOCK, &watcher);

	return err < 0 ? err : guest_return_fd(task, &watcher, args->flags & IN_CLOEXEC);
}

long sys_inotify_add_watch(struct task *task, const struct inotify_add_watch_args *args)
{
	struct named_file name;
	int err = name_file(task, CWD, args->path, 0, &name);

	return err < 0 ? err : vfs_watch_add(&task->caller, args->fd.nr, name.path, args->mask);
}

long sys_inotify_rm_watch(struct task *task, const struct inotify_rm_watch_args *args)
{
	return vfs_watch_remove(&task->caller, args->fd.nr, args->watch);
}
