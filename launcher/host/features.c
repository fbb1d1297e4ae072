#include "launcher/host/features.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/scoped.h"
#include "base/text.h"

/* Newer than some distributions' headers. */
#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

/* A filter cannot be taken off again, so it is tried in a process made for that. */
static int try_in_child(int (*attempt)(void))
{
	int status = 0;
	pid_t child = fork();

	if (child == 0) {
		int result = attempt();

		_exit(result < 0 ? -result : 0);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return last_error();
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -EPERM;
}

/* Returns the listener, if `flags` ask for one. */
static int load_filter(unsigned long flags)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog program = {.len = 1, .filter = &allow};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return last_error();
	return (int)checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

static int attempt_listener(void)
{
	return load_filter(SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

static int attempt_killable_wait(void)
{
	int listener = load_filter(SECCOMP_FILTER_FLAG_NEW_LISTENER |
				   SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);

	/* Flags are checked before another listener is looked for. */
	return listener == -EBUSY ? 0 : listener;
}

static int attempt_sync_wake_up(void)
{
	int listener = attempt_listener();

	if (listener < 0)
		return listener;
	return (int)checked(
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP));
}

static int attempt_ptrace(void)
{
	/* As the supervisor does. Under Yama's scope 2, root could trace while it cannot. */
	int err = confine_keep_capabilities(0);

	if (err < 0)
		return err;

	const pid_t child = fork();

	if (child < 0)
		return last_error();
	if (child == 0)
		_exit(pause());
	err = (int)checked(ptrace(PTRACE_SEIZE, child, NULL, NULL));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return err;
}

int host_try_listener(void)
{
	return try_in_child(attempt_listener);
}

int host_try_killable_wait(void)
{
	return try_in_child(attempt_killable_wait);
}

int host_try_sync_wake_up(void)
{
	return try_in_child(attempt_sync_wake_up);
}

int host_try_ptrace(void)
{
	return try_in_child(attempt_ptrace);
}

int host_try_executable_memfd(void)
{
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_adopt(memfd_create("cordon-probe", MFD_CLOEXEC | MFD_EXEC), &file);

	/* Before Linux 6.3 there is no such flag, and every memfd is executable. */
	if (err == -EINVAL)
		err = host_fd_adopt(memfd_create("cordon-probe", MFD_CLOEXEC), &file);
	return err;
}

int host_try_inotify(struct host_fd directory)
{
	scoped_free char *path = text_format("/proc/self/fd/%d", directory.raw);
	scoped_fd instance = HOST_FD_NONE;
	const int err = host_fd_adopt(inotify_init1(IN_CLOEXEC), &instance);

	if (err < 0)
		return err;
	return inotify_add_watch(instance.raw, path, IN_DELETE_SELF) < 0 ? last_error() : 0;
}

int host_try_reflink(struct host_fd directory)
{
	scoped_fd original = HOST_FD_NONE;
	scoped_fd clone = HOST_FD_NONE;
	int err = host_fd_open_at(directory, ".", O_RDWR | O_TMPFILE, &original);

	if (err == 0)
		err = host_fd_open_at(directory, ".", O_RDWR | O_TMPFILE, &clone);
	if (err == 0)
		err = host_fd_write_all(original, "probe", strlen("probe"));
	return err < 0 ? err : (int)checked(ioctl(clone.raw, FICLONE, original.raw));
}
