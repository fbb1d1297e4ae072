/* Opening a file. */
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/number.h"
#include "supervisor/exec/rules.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/path.h"

/* It fails, as it should, if the caller has a terminal, or the terminal a session. */
static long take_control(struct request *request)
{
	return request_inject(request->caller, SYS_ioctl,
			      (uint64_t[6]){request->arguments[0], TIOCSCTTY},
			      request_return_first_argument);
}

/* A session's leader gets the first terminal that it opens. Only it can ask the kernel so. */
static long hand_over(struct task *task, struct host_fd *file, const char *path, unsigned flags)
{
	if (strncmp(path, "/dev/pts/", strlen("/dev/pts/")) != 0 ||
	    parse_index(path + strlen("/dev/pts/")) < 0 ||
	    (flags & (O_NOCTTY | O_PATH | O_WRONLY)) || task->filtered ||
	    getsid(task->tid) != task->pid)
		return guest_return_fd(task, file, flags & O_CLOEXEC);

	const int number = guest_add_fd(task, *file, flags & O_CLOEXEC);

	return number < 0 || request_submit(task, take_control, (uint64_t[4]){number}) !=
				       CALL_DEFERRED
		       ? number
		       : CALL_DEFERRED;
}

long sys_openat(struct task *task, const struct openat_args *args)
{
	scoped_fd file = HOST_FD_NONE;
	struct named_file name;
	int err = name_file(task, args->dir, args->path, 0, &name);

	/* Linux finds the number first, so an open that fails for want of one destroys nothing. */
	if (err == 0 && (args->flags & (O_CREAT | O_TRUNC)))
		err = guest_check_room(task, 1);
	if (err == 0)
		err = vfs_open(&task->caller, name.path, (int)args->flags, args->mode, &file);
	if (err == 0)
		err = memfds_note(file);
	if (err == 0)
		err = exec_rules_on_open(task, &file);
	return err < 0 ? err : hand_over(task, &file, name.path.text, args->flags);
}
