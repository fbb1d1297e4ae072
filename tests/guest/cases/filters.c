/* Programs that confine themselves. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "tests/guest/guest.h"

static void filter_call(int number, unsigned action)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {ARRAY_LENGTH(steps), steps};

	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	if (number == SYS_getppid)
		OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	else
		OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			   &filter));
}

FILE_CASE(own_filter_binds_served_and_passed_calls)
{
	filter_call(MKDIR_CALL, SECCOMP_RET_ERRNO | EXDEV);
	filter_call(SYS_getppid, SECCOMP_RET_TRACE);
	FAILS(mkdir("new", 0755), EXDEV);
	CHECK(!exists("new"));
	FAILS(syscall(SYS_getppid), ENOSYS);
	put("file", "new");
	SAME_TEXT(content("file"), "new");
}

CASE(own_filter_survives_an_exec)
{
	pid_t child = start_child();

	if (child == 0) {
		filter_call(SYS_execveat, SECCOMP_RET_ERRNO | EPERM);
		filter_call(SYS_umask, SECCOMP_RET_KILL_PROCESS);
		execl("/bin/sh", "sh", "-c", "umask 0", NULL);
		_exit(1);
	}
	EQUAL(outcome(child), -SIGSYS);
}
