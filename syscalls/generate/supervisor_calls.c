/*
 * With these, a supervisor that a guest has taken over can start no program, make no socket that
 * can connect, attach to no process, and change no mode, owner or extended attribute. Only Landlock
 * keeps its signals and its access to memory within the sandbox; SECURITY.md lists what nothing
 * does.
 */
#include "syscalls/generate/supervisor_calls.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include "arch/rules.h"
#include "arch/syscalls.h"
#include "base/scoped.h"
#include "supervisor/notify/kernel.h"
#include "syscalls/table/rule_macros.h"

const uint32_t filtered_architecture = NATIVE_AUDIT_ARCH;

RULES(clone) = {
	{"threads", PASSED, {{0, CLONE_THREAD | CLONE_FORBIDDEN, CLONE_THREAD}}},
};

RULES(fcntl) = {
	PASS_ON(1, F_DUPFD_CLOEXEC), PASS_ON(1, F_SETFL),     PASS_ON(1, F_ADD_SEALS),
	PASS_ON(1, F_OFD_SETLK),     PASS_ON(1, F_OFD_GETLK), PASS_ON(1, F_GETFL),
	PASS_ON(1, F_SETOWN), /* it reaches no process that kill(2) does not */
	PASS_ON(1, F_SETSIG),
};

RULES(ioctl) = {
	PASS_ON(1, SECCOMP_IOCTL_NOTIF_RECV),
	PASS_ON(1, SECCOMP_IOCTL_NOTIF_SEND),
	PASS_ON(1, SECCOMP_IOCTL_NOTIF_ID_VALID),
	PASS_ON(1, SECCOMP_IOCTL_NOTIF_ADDFD),
	PASS_ON(1, SECCOMP_IOCTL_NOTIF_SET_FLAGS),
	PASS_ON(1, FICLONE),
	PASS_ON(1, FIONREAD),
	PASS_ON(1, TIOCOUTQ),
};

RULES(ptrace) = {PASS_ON(0, PTRACE_CONT),
		 PASS_ON(0, PTRACE_SYSCALL),
		 PASS_ON(0, PTRACE_LISTEN),
		 PASS_ON(0, PTRACE_INTERRUPT),
		 PASS_ON(0, PTRACE_GETSIGINFO),
		 PASS_ON(0, PTRACE_SETSIGINFO),
		 PASS_ON(0, PTRACE_GETEVENTMSG),
		 PASS_ON(0, PTRACE_GETREGSET),
		 PASS_ON(0, PTRACE_GETSIGMASK),
		 PASS_ON(0, PTRACE_SETSIGMASK),
		 PASS_ON(0, PTRACE_GET_SYSCALL_INFO),
		 PROCESSOR_PTRACE_RULES};

RULES(socketpair) = {PASS_PAIR(SOCK_STREAM), PASS_PAIR(SOCK_SEQPACKET)};
RULES(sendto) = {{"with no address", PASSED, {{4, UINT64_MAX, 0}}}};

#define OPTIONS                                                                               \
	PASS_OPTION(SO_SNDBUF), PASS_OPTION(SO_SNDTIMEO), PASS_OPTION(SO_RCVTIMEO),           \
		PASS_OPTION(SO_KEEPALIVE), PASS_OPTION(SO_REUSEADDR), PASS_OPTION(SO_LINGER), \
		PASS_OPTION(SO_PASSCRED)

RULES(getsockopt) = {OPTIONS};
RULES(setsockopt) = {OPTIONS};

#define ALLOW(call) [SYS_##call] = {.name = #call, .verdict = PASSED}
#define ALLOW_IF(call)                             \
	[SYS_##call] = {.name = #call,             \
			.verdict = REFUSED(EPERM), \
			.rules = call##_rules,     \
			.rule_count = ARRAY_LENGTH(call##_rules)}

const struct syscall_row supervisor_calls[SYSCALL_LIMIT] = {
	/* The C library: memory, threads and abort(3). */
	ALLOW(brk),
	ALLOW(mmap),
	ALLOW(munmap),
	ALLOW(mremap),
	ALLOW(mprotect),
	ALLOW(madvise),
	ALLOW_IF(clone),
	ALLOW(futex),
	ALLOW(rseq),
	ALLOW(set_robust_list),
	ALLOW(sched_yield),
	ALLOW(rt_sigaction),
	ALLOW(rt_sigprocmask),
	ALLOW(rt_sigreturn),
	ALLOW(sigaltstack),
	ALLOW(restart_syscall),
	ALLOW(getpid),
	ALLOW(gettid),
	ALLOW(tgkill),
	ALLOW(getrandom),
	ALLOW(exit),
	ALLOW(exit_group),

	/* Files. */
	ALLOW(openat),
	ALLOW(openat2),
	ALLOW(close),
	ALLOW(dup3),
	ALLOW(read),
	ALLOW(write),
	ALLOW(pread64),
	ALLOW(pwrite64),
	ALLOW(pwritev),
	ALLOW(lseek),
	ALLOW(statx),
	ALLOW(fstat),
	ALLOW(newfstatat),
	ALLOW(fstatfs),
	ALLOW(faccessat2),
	ALLOW(readlinkat),
	ALLOW(getdents64),
	ALLOW(getxattr),
	ALLOW(listxattr),
	ALLOW(mkdirat),
	ALLOW(mknodat),
	ALLOW(unlinkat),
	ALLOW(utimensat),
	ALLOW(ftruncate),
	ALLOW(fallocate),
	ALLOW(flock),
	ALLOW(timer_create),
	ALLOW(timer_settime),
	ALLOW(copy_file_range),
	ALLOW(fsync),
	ALLOW(fdatasync),
	ALLOW(sync_file_range),
	ALLOW(tee),
	ALLOW(inotify_init1),
	ALLOW(inotify_add_watch),
	ALLOW(inotify_rm_watch),
	ALLOW_IF(fcntl),
	ALLOW_IF(ioctl),

	/* Objects that are made for guests. */
	ALLOW(memfd_create),
	ALLOW(pipe2),
	ALLOW(eventfd2),
	ALLOW(epoll_create1),
	ALLOW(epoll_ctl),
	ALLOW(pidfd_open),
	ALLOW_IF(socketpair),

	/* The guests' sockets. All are ends of stream or seqpacket pairs, which take no address. */
	ALLOW(sendmsg),
	ALLOW(recvmsg),
	ALLOW(recvfrom),
	ALLOW(shutdown),
	ALLOW(libc_epoll_wait),
	ALLOW_IF(getsockopt),
	ALLOW_IF(setsockopt),

	/* Tracing, and the channel to the launcher. */
	ALLOW_IF(ptrace),
	ALLOW(waitid),
	ALLOW(process_vm_readv),
	ALLOW(process_vm_writev),
	ALLOW(libc_poll),
	ALLOW_IF(sendto),

	/* Calls that are made for guests. */
	ALLOW(kill),
	ALLOW(rt_sigqueueinfo),
	ALLOW(rt_tgsigqueueinfo),
	ALLOW(getpgid),
	ALLOW(getsid),
	ALLOW(prlimit64),
	ALLOW(getpriority),
	ALLOW(setpriority),
	ALLOW(ioprio_get),
	ALLOW(ioprio_set),
	ALLOW(sched_getaffinity),
	ALLOW(sched_setaffinity),
	ALLOW(sched_getscheduler),
	ALLOW(sched_setscheduler),
	ALLOW(sched_getparam),
	ALLOW(sched_setparam),
	ALLOW(sched_rr_get_interval),
	ALLOW(getuid),
	ALLOW(getgid),
	ALLOW(getgroups),
	ALLOW(uname),
	ALLOW(sysinfo),
	ALLOW(clock_gettime),
	ALLOW(gettimeofday),
#if !HAS_GETCPU_IN_VDSO
	ALLOW(getcpu),
#endif
#if HAS_LEGACY_CALLS
	ALLOW(time),
#endif
};
