/*
 * Two kinds of call need more than the table says: those that would seldom get past their first
 * check, and those with a process id, a path or a code address hidden in another argument.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <unistd.h>

#include "protocol/lock_lease.h"
#include "protocol/open_ahead.h"
#include "tests/fuzz/calls/calls.h"
#include "vfs/vfs.h"

enum {
	IOPRIO_WHO_USER = 3
};

static uint64_t open_flags(struct dice *dice)
{
	uint64_t flags = ANY_OF(dice, O_RDONLY, O_RDONLY, O_WRONLY, O_RDWR, O_RDWR | O_CREAT);

	while (one_in(dice, 2))
		flags |= ANY_OF(dice, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NONBLOCK, O_DIRECTORY,
				O_NOFOLLOW, O_CLOEXEC, O_PATH, O_TMPFILE, O_NOATIME, O_ACCMODE,
				(int64_t)any_flags(dice));
	return flags;
}

static void shape_openat2(struct dice *dice, uint64_t *arguments)
{
	const struct open_how how = {open_flags(dice), one_in(dice, 4) ? 0644 : 0, below(dice, 65)};

	arguments[2] = place_data(dice, &how, sizeof(how));
	arguments[3] = one_in(dice, 8) ? any_size(dice) : sizeof(how);
}

static void shape_access_list(struct dice *dice, uint64_t *arguments)
{
	static const char *const names[] = {"system.posix_acl_access", "system.posix_acl_default"};
	static const uint16_t tags[] = {ACL_USER_OBJ, ACL_USER, ACL_GROUP_OBJ, ACL_MASK, ACL_OTHER};
	const char *name = PICK(dice, names);
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[ARRAY_LENGTH(tags)];
	} list = {.header = {POSIX_ACL_XATTR_VERSION}};

	for (size_t i = 0; i < ARRAY_LENGTH(tags); i++)
		list.entries[i] = (struct posix_acl_xattr_entry){
			one_in(dice, 16) ? PICK(dice, tags) : tags[i],
			(uint16_t)(7 - below(dice, 2)), IMPOSSIBLE};
	arguments[1] = place_name(dice, name, strlen(name) + 1);
	arguments[2] = place_data(dice, &list, sizeof(list));
	arguments[3] = sizeof(list) - (one_in(dice, 8) ? below(dice, sizeof(list)) : 0);
}

/* Whichever int the call takes for a process id, it is a harmless one. */
static uint64_t buffer_of_pids(struct dice *dice)
{
	pid_t pids[32];

	for (size_t i = 0; i < ARRAY_LENGTH(pids); i++)
		pids[i] = one_in(dice, 2) ? (pid_t)any_pid(dice) : 0;
	return place_name(dice, pids, sizeof(pids));
}

static uint64_t lock_range(struct dice *dice)
{
	const struct flock range = {
		.l_type = (short)ANY_OF(dice, F_RDLCK, F_WRLCK, F_WRLCK, F_UNLCK, 9),
		.l_whence = (short)ANY_OF(dice, SEEK_SET, SEEK_SET, SEEK_CUR, SEEK_END, 9),
		.l_start = (off_t)(one_in(dice, 8) ? INT64_MAX - below(dice, 4) : any_size(dice)),
		.l_len = (off_t)(one_in(dice, 8) ? INT64_MAX : any_size(dice)),
	};

	return place_data(dice, &range, sizeof(range));
}

static void shape_fcntl(struct dice *dice, uint64_t *arguments)
{
	if (one_in(dice, 4))
		arguments[1] =
			ANY_OF(dice, F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW, F_SETOWN_EX);
	switch ((int)arguments[1]) {
	case F_SETOWN:
		arguments[2] = any_pid(dice);
		break;
	case F_SETOWN_EX:
		arguments[2] = buffer_of_pids(dice);
		break;
	case F_GETLK ... F_SETLKW:
	case F_OFD_GETLK ... F_OFD_SETLKW:
		arguments[2] = lock_range(dice);
		break;
	case F_SETFL:
		arguments[2] = ANY_OF(dice, 0, O_NONBLOCK, O_APPEND, O_ASYNC);
		break;
	default:
		break;
	}
}

static uint64_t string_list(struct dice *dice)
{
	uint64_t list[4] = {0};

	for (size_t i = below(dice, ARRAY_LENGTH(list)); i > 0; i--)
		list[i - 1] = any_path(dice);
	return place_name(dice, list, sizeof(list));
}

static void shape_clone(struct dice *dice, uint64_t *arguments)
{
	const int64_t thread = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD;

	arguments[0] = ANY_OF(dice, SIGCHLD, SIGCHLD, 0);
	while (!one_in(dice, 3))
		arguments[0] |= ANY_OF(dice, thread, CLONE_VM, CLONE_FS, CLONE_FILES, CLONE_VFORK,
				       CLONE_PARENT, CLONE_PIDFD, 1L << (8 + below(dice, 24)));
	/* A signal's frame must not land on the parent's stack. */
	arguments[1] = (uint64_t)dice->data + DATA_BYTES / 2;
}

/* The range lies in the playground's own 4 GiB, or wraps around. */
static void shape_mapping(struct dice *dice, struct call *call)
{
	uint64_t *arguments = call->arguments;

	arguments[0] = playground_page(dice) + one_in(dice, 16);
	if (call->number == SYS_mremap)
		arguments[4] = playground_page(dice);
	if (call->number != SYS_mmap)
		return;
	arguments[3] =
		MAP_FIXED | ANY_OF(dice, MAP_SHARED, MAP_PRIVATE, MAP_PRIVATE | MAP_ANONYMOUS);
	arguments[5] = ANY_OF(dice, 0, 0, 0, PAGE, 1);
}

static void shape_capabilities(struct dice *dice, uint64_t *arguments)
{
	const struct __user_cap_header_struct header = {
		(uint32_t)ANY_OF(dice, _LINUX_CAPABILITY_VERSION_1, _LINUX_CAPABILITY_VERSION_3, 0),
		(pid_t)any_pid(dice),
	};

	arguments[0] = place_name(dice, &header, sizeof(header));
}

static void shape_who(struct dice *dice, uint64_t *arguments, int which_means_user)
{
	if ((int)arguments[0] == which_means_user)
		arguments[1] = ANY_OF(dice, 0, getuid(), IMPOSSIBLE);
}

/* It singles out one of the calls that cordon stops for, and never fakes a result. */
static uint64_t any_filter(struct dice *dice)
{
	const struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
			 ANY_OF(dice, SYS_openat, SYS_clone, SYS_mmap, SYS_close, SYS_prctl), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, ANY_OF(dice, SECCOMP_RET_TRACE, SECCOMP_RET_USER_NOTIF,
						 SECCOMP_RET_ERRNO | EPERM)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = {ARRAY_LENGTH(code),
					  (void *)place_name(dice, code, sizeof(code))};

	return one_in(dice, 4) ? place_name(dice, &filter, sizeof(filter)) : bad_pointer(dice);
}

static uint64_t any_channel(struct dice *dice)
{
	struct stat status = {0};

	fstat((int)any_descriptor(dice), &status);
	return status.st_ino;
}

static uint64_t any_guesses(struct dice *dice)
{
	static const char names[] = "file\0twin\0a\0link\0fifo\0.env\0dir\0..\0dir/inner\0vars";
	const struct open_ahead_request request = {
		one_in(dice, 2) ? any_path(dice) : 0,
		one_in(dice, 4) ? any_path(dice) : (uint64_t)names,
		one_in(dice, 2) ? sizeof(names) : below(dice, 2 * OPEN_AHEAD_MOST_BYTES),
		below(dice, UINT32_MAX),
		AT_FDCWD,
		any_channel(dice)};

	return place_name(dice, &request, sizeof(request));
}

/* Not every architecture has this request, or a name for it. */
#define OLD_PTRACE_GETREGS 12

/* Nothing that writes: the target may be another worker, which must stay within the rules. */
static void shape_ptrace(struct dice *dice, uint64_t *arguments)
{
	arguments[0] = ANY_OF(dice, PTRACE_ATTACH, PTRACE_DETACH, PTRACE_DETACH, OLD_PTRACE_GETREGS,
			      PTRACE_GETREGSET, PTRACE_PEEKDATA, PTRACE_SEIZE, IMPOSSIBLE);
	if (dice->sibling && !one_in(dice, 4))
		arguments[1] = (uint64_t)dice->sibling;
	arguments[2] = ANY_OF(dice, 0, NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE, NT_ARM_TLS,
			      NT_ARM_SYSTEM_CALL, NT_ARM_PAC_MASK);
	arguments[3] = any_vector(dice);
}

void shape_call(struct dice *dice, struct call *call)
{
	uint64_t *arguments = call->arguments;

	switch (call->number) {
#ifdef SYS_open
	case SYS_open:
#endif
	case SYS_openat:
		arguments[call->number == SYS_openat ? 2 : 1] = open_flags(dice);
		if (one_in(dice, 4)) {
			arguments[4] = any_channel(dice);
			arguments[5] = UNTRAPPED_MARK;
		}
		break;
	case SYS_openat2:
		shape_openat2(dice, arguments);
		break;
	case SYS_setxattr:
	case SYS_fsetxattr:
		if (one_in(dice, 3))
			shape_access_list(dice, arguments);
		break;
	case SYS_splice: /* with no offset, the loader makes it up */
		arguments[1] = one_in(dice, 4) ? arguments[1] : 0;
		arguments[3] = one_in(dice, 4) ? arguments[3] : 0;
		break;
	case SYS_sendfile:
		arguments[2] = one_in(dice, 2) ? arguments[2] : 0;
		break;
	case SYS_truncate: /* a hole, so it takes no room */
		arguments[1] = one_in(dice, 8) ? ANY_OF(dice, 1L << 24, INT64_MAX) : arguments[1];
		break;
	case SYS_lseek:
		arguments[1] = one_in(dice, 3) ? VFS_POSITION_MARK | below(dice, 40) : arguments[1];
		break;
	case SYS_fcntl:
		shape_fcntl(dice, arguments);
		break;
	case SYS_ioctl:
		if (syscall_verdict_for(SYS_ioctl, arguments).action == SYSCALL_REFUSE)
			arguments[1] =
				ANY_OF(dice, FIOSETOWN, SIOCSPGRP, FS_IOC_SETFLAGS, IMPOSSIBLE);
		arguments[2] = buffer_of_pids(dice);
		break;
	case SYS_prctl:
		if (syscall_verdict_for(SYS_prctl, arguments).action == SYSCALL_REFUSE)
			arguments[0] = IMPOSSIBLE;
		arguments[1] = one_in(dice, 2) ? below(dice, 3) : any_buffer(dice);
		if ((int)arguments[0] == OPEN_AHEAD_REQUEST && !one_in(dice, 8))
			arguments[1] = any_guesses(dice);
		if ((int)arguments[0] == LOCK_LEASE_REQUEST)
			arguments[1] = any_descriptor(dice);
		break;
	case SYS_seccomp:
		arguments[2] = any_filter(dice);
		break;
	case SYS_ptrace:
		shape_ptrace(dice, arguments);
		break;
	case SYS_futex:
		arguments[0] = buffer_of_pids(dice);
		break;
	case SYS_timer_create:
		arguments[1] = one_in(dice, 2) ? buffer_of_pids(dice) : 0;
		break;
	case SYS_capget:
	case SYS_capset:
		shape_capabilities(dice, arguments);
		break;
	case SYS_getpriority:
	case SYS_setpriority:
		shape_who(dice, arguments, PRIO_USER);
		break;
	case SYS_ioprio_get:
	case SYS_ioprio_set:
		shape_who(dice, arguments, IOPRIO_WHO_USER);
		break;
	case SYS_rt_sigaction:
		arguments[1] =
			place_name(dice, (uint64_t[4]){(uint64_t)SIG_IGN}, sizeof(uint64_t[4]));
		arguments[3] = sizeof(uint64_t);
		break;
	case SYS_rt_sigprocmask:
	case SYS_rt_sigtimedwait:
		arguments[3] = sizeof(uint64_t);
		break;
	case SYS_execve:
	case SYS_execveat:
		arguments[call->number == SYS_execve ? 1 : 2] = string_list(dice);
		arguments[call->number == SYS_execve ? 2 : 3] = string_list(dice);
		break;
	case SYS_clone:
		shape_clone(dice, arguments);
		break;
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
	case SYS_mprotect:
	case SYS_madvise:
	case SYS_mincore:
	case SYS_mbind:
		shape_mapping(dice, call);
		break;
	default:
		shape_socket_call(dice, call);
		shape_ipc_call(dice, call);
	}
}
