#include "review/confinement.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/scoped.h"
#include "review/relayed_calls.h"

#define FS_READING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define FS_WRITING_FILES                                               \
	(LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | \
	 LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR | FS_TRUNCATE | FS_REFER)
#define FS_WRITING_TREES \
	(FS_WRITING_FILES | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_SYM)

/* Before its third version, Landlock lets O_RDONLY | O_TRUNC through. */
#define CHANGING_FLAGS (O_ACCMODE | O_CREAT | O_TRUNC)

static const int allowed_calls[] = {
	/* The C library. */
	SCMP_SYS(brk),
	SCMP_SYS(mmap),
	SCMP_SYS(munmap),
	SCMP_SYS(mremap),
	SCMP_SYS(mprotect),
	SCMP_SYS(madvise),
	SCMP_SYS(futex),
	SCMP_SYS(rseq),
	SCMP_SYS(set_robust_list),
	SCMP_SYS(sched_yield),
	SCMP_SYS(sched_getaffinity),
	SCMP_SYS(rt_sigaction),
	SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn),
	SCMP_SYS(sigaltstack),
	SCMP_SYS(restart_syscall),
	SCMP_SYS(exit),
	SCMP_SYS(exit_group),
	SCMP_SYS(getpid),
	SCMP_SYS(getppid),
	SCMP_SYS(gettid),
	SCMP_SYS(getuid),
	SCMP_SYS(geteuid),
	SCMP_SYS(getgid),
	SCMP_SYS(getegid),
	SCMP_SYS(getgroups),
	SCMP_SYS(getrandom),
	SCMP_SYS(getrusage),
	SCMP_SYS(sysinfo),
	SCMP_SYS(uname),
	SCMP_SYS(umask),
	SCMP_SYS(setsid),
	SCMP_SYS(clock_gettime),
	SCMP_SYS(clock_getres),
	SCMP_SYS(clock_nanosleep),
	SCMP_SYS(gettimeofday),
	SCMP_SYS(time),
	/* Descriptors that it has. Its sockets are ends of pairs, which take no address. */
	SCMP_SYS(read),
	SCMP_SYS(pread64),
	SCMP_SYS(write),
	SCMP_SYS(writev),
	SCMP_SYS(pwrite64),
	SCMP_SYS(pwritev),
	SCMP_SYS(copy_file_range),
	SCMP_SYS(lseek),
	SCMP_SYS(ftruncate),
	SCMP_SYS(fsync),
	SCMP_SYS(fdatasync),
	SCMP_SYS(syncfs),
	SCMP_SYS(sync_file_range),
	SCMP_SYS(msync),
	SCMP_SYS(fstat),
	SCMP_SYS(fstatfs),
	SCMP_SYS(getdents64),
	SCMP_SYS(poll),
	SCMP_SYS(ppoll),
	SCMP_SYS(dup),
	SCMP_SYS(close),
	SCMP_SYS(memfd_create),
	SCMP_SYS(sendto),
	SCMP_SYS(sendmsg),
	SCMP_SYS(recvmsg),
	/* Looking at paths. */
	SCMP_SYS(statx),
	SCMP_SYS(newfstatat),
	SCMP_SYS(stat),
	SCMP_SYS(lstat),
	SCMP_SYS(statfs),
	SCMP_SYS(access),
	SCMP_SYS(faccessat),
	SCMP_SYS(faccessat2),
	SCMP_SYS(readlink),
	SCMP_SYS(readlinkat),
	SCMP_SYS(getcwd),
#ifdef CORDON_SANITIZED
	/* LeakSanitizer stops the process from a child. */
	SCMP_SYS(clone),
	SCMP_SYS(ptrace),
	SCMP_SYS(prctl),
	SCMP_SYS(wait4),
	SCMP_SYS(getdents),
	SCMP_SYS(pipe2),
#endif
};

/* Landlock bounds these where the host has it, and else they are relayed. */
static const int changing_calls[] = {
	SCMP_SYS(mkdir),     SCMP_SYS(mkdirat), SCMP_SYS(symlink),  SCMP_SYS(symlinkat),
	SCMP_SYS(link),	     SCMP_SYS(linkat),	SCMP_SYS(rename),   SCMP_SYS(renameat),
	SCMP_SYS(renameat2), SCMP_SYS(unlink),	SCMP_SYS(unlinkat), SCMP_SYS(rmdir),
};

/* A call is allowed if an argument, under the mask, has the value. */
static const struct condition {
	int call;
	unsigned argument;
	uint64_t mask;
	uint64_t value;
} conditions[] = {
	{SCMP_SYS(openat), 2, CHANGING_FLAGS, 0},
#ifdef CORDON_SANITIZED
	{SCMP_SYS(open), 1, CHANGING_FLAGS, 0},
#endif
	{SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD},
	{SCMP_SYS(prlimit64), 0, UINT32_MAX, 0},
	{SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFD},
	{SCMP_SYS(fcntl), 1, UINT32_MAX, F_SETFD},
	{SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFL},
	{SCMP_SYS(fcntl), 1, UINT32_MAX, F_DUPFD_CLOEXEC},
	{SCMP_SYS(fcntl), 1, UINT32_MAX, F_OFD_GETLK},
	{SCMP_SYS(fcntl), 1, UINT32_MAX, F_SETLEASE},
	{SCMP_SYS(fcntl), 1, UINT32_MAX, F_ADD_SEALS},
	{SCMP_SYS(ioctl), 1, UINT32_MAX, TCGETS},
	{SCMP_SYS(ioctl), 1, UINT32_MAX, TIOCGWINSZ},
	{SCMP_SYS(ioctl), 1, UINT32_MAX, FICLONE},
	{SCMP_SYS(ioctl), 1, UINT32_MAX, (uint32_t)FS_IOC_GETFLAGS},
	/* TCGETS2, by which newer C libraries ask whether a descriptor is a terminal. */
	{SCMP_SYS(ioctl), 1, UINT32_MAX, _IOR('T', 0x2a, char[44])},
};

static const struct condition changing_opens[] = {
	{SCMP_SYS(openat), 2, O_ACCMODE, O_WRONLY},
	{SCMP_SYS(openat), 2, O_ACCMODE, O_RDWR},
};

static int add_condition(scmp_filter_ctx filter, uint32_t action, const struct condition *condition)
{
	return seccomp_rule_add(filter, action, condition->call, 1,
				SCMP_CMP(condition->argument, SCMP_CMP_MASKED_EQ, condition->mask,
					 condition->value));
}

static int add_reading_rules(scmp_filter_ctx filter)
{
	const struct condition for_abort = {SCMP_SYS(tgkill), 0, UINT32_MAX, (uint64_t)getpid()};
	int err = add_condition(filter, SCMP_ACT_ALLOW, &for_abort);

	for (size_t i = 0; i < ARRAY_LENGTH(conditions) && err == 0; i++)
		err = add_condition(filter, SCMP_ACT_ALLOW, &conditions[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(allowed_calls) && err == 0; i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	return err;
}

static int add_changing_rules(scmp_filter_ctx filter, bool has_landlock)
{
	const uint32_t action = has_landlock ? SCMP_ACT_ALLOW : SCMP_ACT_TRAP;
	int err = seccomp_rule_add(filter, SCMP_ACT_TRAP, SCMP_SYS(utimensat), 0);

	for (size_t i = 0; i < ARRAY_LENGTH(changing_opens) && err == 0; i++)
		err = add_condition(filter, action, &changing_opens[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(changing_calls) && err == 0; i++)
		err = seccomp_rule_add(filter, action, changing_calls[i], 0);
	return err;
}

/* ENOSYS makes a C library fall back from a call that is newer than this list. */
static int load_filter(bool changes, bool has_landlock)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int err = filter ? add_reading_rules(filter) : -ENOMEM;

	if (err == 0 && changes)
		err = add_changing_rules(filter, has_landlock);
	if (err == 0)
		err = seccomp_load(filter);
	seccomp_release(filter);
	return err;
}

static int enter_domain(int abi, const struct confinement *confinement)
{
	struct ruleset ruleset = {HOST_FD_NONE, 0};
	scoped_fd root = HOST_FD_NONE;
	int err = confine_create_ruleset(abi, false, &ruleset);

	if (err == 0)
		err = host_fd_open("/", O_PATH, &root);
	if (err == 0)
		err = confine_allow(&ruleset, root, FS_READING);
	if (err == 0 && host_fd_valid(confinement->workspace))
		err = confine_allow(&ruleset, confinement->workspace, FS_WRITING_TREES);
	if (err == 0 && host_fd_valid(confinement->data))
		err = confine_allow(&ruleset, confinement->data, FS_WRITING_FILES);
	return confine_enforce(&ruleset, err);
}

int confinement_enter(const struct confinement *confinement, struct host_fd monitor)
{
	const int abi = confine_landlock_abi();
	int err = confine_keep_capabilities(CAP_TO_MASK(CAP_DAC_READ_SEARCH));

	if (err == 0)
		err = (int)checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	if (err == 0 && abi > 0)
		err = enter_domain(abi, confinement);
	if (host_fd_valid(monitor))
		relayed_calls_begin(monitor);
	return err < 0 ? err : load_filter(host_fd_valid(monitor), abi > 0);
}
