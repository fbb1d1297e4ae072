/* The argument conditions of table.def's rows. Only table.c includes this. */
#pragma once

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/rules.h"
#include "protocol/loader.h"
#include "protocol/lock_lease.h"
#include "protocol/open_ahead.h"
#include "syscalls/table/rule_macros.h"
#include "vfs/vfs.h"

/* clang-format off */
#define ON_TRAPPED_FD {"descriptors 960 to 1023", CONTINUED, {IS_BUT_FOR(0, FIRST_TRAPPED_FD, TRAPPED_FD_COUNT - 1)}}
_Static_assert(FIRST_TRAPPED_FD == 960 && TRAPPED_FD_COUNT == 64, "as in that rule's label");

RULES(read) = {ON_TRAPPED_FD, PROCESSOR_READ_RULES};
RULES(readv) = {ON_TRAPPED_FD};
RULES(write) = {ON_TRAPPED_FD};
RULES(writev) = {ON_TRAPPED_FD};

/*
 * Between a pipe and a socket or terminal, these sleep with the pipe locked. Whoever else touches
 * the pipe, the supervisor included, then sleeps too, and cannot be killed.
 */
RULES(sendfile) = {{"with no offset", SERVED, {{2, UINT64_MAX, 0}}}};
RULES(splice) = {{"with no offset", SERVED, {{1, UINT64_MAX, 0}, {3, UINT64_MAX, 0}}}};

RULES(pwritev2) = {{"without RWF_SYNC or RWF_DSYNC", PASSED, {HAS_NONE(5, RWF_SYNC | RWF_DSYNC)}}};
RULES(msync) = {{"without MS_SYNC", PASSED, {HAS_NONE(2, MS_SYNC)}}};

RULES(lseek) = {
	{"SEEK_SET to 0", CONTINUED, {{1, UINT64_MAX, 0}, IS(2, SEEK_SET)}},
	{"SEEK_SET to a directory position", CONTINUED, {{1, VFS_POSITION_MASK, VFS_POSITION_MARK}, IS(2, SEEK_SET)}},
};

RULES(fstat) = {{"with cordon's own mark", PASSED, {{2, UINT64_MAX, UNTRAPPED_MARK}}}};

RULES(fcntl) = {
	PASS_ON(1, F_DUPFD),
	PASS_ON(1, F_DUPFD_CLOEXEC),
	PASS_ON(1, F_GETFD),
	PASS_ON(1, F_SETFD),
	PASS_ON(1, F_GETFL),
	PASS_ON(1, F_SETFL),
	PASS_ON(1, F_GETOWN),
	PASS_ON(1, F_GETOWN_EX),
	PASS_ON(1, F_GETPIPE_SZ),
	PASS_ON(1, F_SETPIPE_SZ),
	PASS_ON(1, F_GET_SEALS),
	PASS_ON(1, F_ADD_SEALS),
	SERVE_ON(1, F_GETLK),
	SERVE_ON(1, F_SETLK),
	SERVE_ON(1, F_SETLKW),
	SERVE_ON(1, F_OFD_GETLK),
	SERVE_ON(1, F_OFD_SETLK),
	SERVE_ON(1, F_OFD_SETLKW),
	{"F_SETOWN", CONTINUED, {IS(1, F_SETOWN)}},
};

RULES(ioctl) = {
	{"FIONREAD", CONTINUED, {IS(1, FIONREAD)}},
	{"TIOCOUTQ", CONTINUED, {IS(1, TIOCOUTQ)}},
	PASS_ON(1, FIONBIO),
	PASS_ON(1, FIOASYNC),
	PASS_ON(1, FIOCLEX),
	PASS_ON(1, FIONCLEX),
	PASS_ON(1, TCGETS),
	PASS_ON(1, TCSETS),
	PASS_ON(1, TCSETSW),
	PASS_ON(1, TCSETSF),
	PASS_ON(1, TCGETS2),
	PASS_ON(1, TCSETS2),
	PASS_ON(1, TCSETSW2),
	PASS_ON(1, TCSETSF2),
	PASS_ON(1, TCGETA),
	PASS_ON(1, TCSETA),
	PASS_ON(1, TCSETAW),
	PASS_ON(1, TCSETAF),
	PASS_ON(1, TIOCGLCKTRMIOS),
	PASS_ON(1, TIOCGETD),
	PASS_ON(1, TIOCGPKT),
	PASS_ON(1, TIOCGPTLCK),
	PASS_ON(1, TCSBRK),
	PASS_ON(1, TCSBRKP),
	PASS_ON(1, TCXONC),
	PASS_ON(1, TCFLSH),
	PASS_ON(1, TIOCGWINSZ),
	PASS_ON(1, TIOCSWINSZ),
	PASS_ON(1, TIOCGPGRP),
	PASS_ON(1, TIOCSPGRP),
	PASS_ON(1, TIOCGSID),
	PASS_ON(1, TIOCSCTTY),
	PASS_ON(1, TIOCNOTTY),
	PASS_ON(1, TIOCPKT),
	PASS_ON(1, TIOCGPTN),
	PASS_ON(1, TIOCSPTLCK),
	SERVE_ON(1, SIOCGIFCONF),
	SERVE_ON(1, SIOCGIFNAME),
	SERVE_ON(1, SIOCGIFINDEX),
	SERVE_ON(1, SIOCGIFFLAGS),
	SERVE_ON(1, SIOCGIFMTU),
	SERVE_ON(1, SIOCGIFMETRIC),
	SERVE_ON(1, SIOCGIFTXQLEN),
	SERVE_ON(1, SIOCGIFADDR),
	SERVE_ON(1, SIOCGIFDSTADDR),
	SERVE_ON(1, SIOCGIFNETMASK),
	SERVE_ON(1, SIOCGIFBRDADDR),
	SERVE_ON(1, SIOCGIFHWADDR),
	{"TIOCSTI", REFUSED(NOTED(ENOTTY)), {IS(1, TIOCSTI)}},
	{"TIOCLINUX", REFUSED(NOTED(ENOTTY)), {IS(1, TIOCLINUX)}},
	/* It opens a file with no path. On this errno, callers go by the name in /dev/pts. */
	{"TIOCGPTPEER", REFUSED(ENOSYS), {IS(1, TIOCGPTPEER)}},
};

RULES(mmap) = {{"without MAP_HUGETLB", PASSED, {HAS_NONE(3, MAP_HUGETLB)}}};

#define PASS_FUTEX(operation) \
	{#operation, PASSED, {IS_BUT_FOR(1, operation, FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)}}

RULES(futex) = {
	PASS_FUTEX(FUTEX_WAIT),
	PASS_FUTEX(FUTEX_WAKE),
	PASS_FUTEX(FUTEX_WAIT_BITSET),
	PASS_FUTEX(FUTEX_WAKE_BITSET),
	/* The shared forms could move a host process that waits on a file which both have mapped. */
	PASS_ON(1, FUTEX_REQUEUE_PRIVATE),
	PASS_ON(1, FUTEX_CMP_REQUEUE_PRIVATE),
	PASS_FUTEX(FUTEX_WAKE_OP),
};

RULES(madvise) = {
	PASS_ON(2, MADV_NORMAL),
	PASS_ON(2, MADV_RANDOM),
	PASS_ON(2, MADV_SEQUENTIAL),
	PASS_ON(2, MADV_WILLNEED),
	PASS_ON(2, MADV_DONTNEED),
	PASS_ON(2, MADV_FREE),
	PASS_ON(2, MADV_REMOVE),
	PASS_ON(2, MADV_DONTFORK),
	PASS_ON(2, MADV_DOFORK),
	PASS_ON(2, MADV_HUGEPAGE),
	PASS_ON(2, MADV_NOHUGEPAGE),
	PASS_ON(2, MADV_DONTDUMP),
	PASS_ON(2, MADV_DODUMP),
	PASS_ON(2, MADV_WIPEONFORK),
	PASS_ON(2, MADV_KEEPONFORK),
	PASS_ON(2, MADV_POPULATE_READ),
	PASS_ON(2, MADV_POPULATE_WRITE),
};

RULES(membarrier) = {
	PASS_ON(0, MEMBARRIER_CMD_QUERY),
	PASS_ON(0, MEMBARRIER_CMD_PRIVATE_EXPEDITED),
	PASS_ON(0, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED),
	PASS_ON(0, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE),
	PASS_ON(0, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE),
};

RULES(personality) = {
	{"to ask", PASSED, {{0, UINT32_MAX, UINT32_MAX}}},
	{"with no flag but ADDR_NO_RANDOMIZE", PASSED, {IS_BUT_FOR(0, PER_LINUX, ADDR_NO_RANDOMIZE)}},
};

RULES(pidfd_send_signal) = {
	{"with no flag but PIDFD_SIGNAL_PROCESS_GROUP", PASSED, {IS_BUT_FOR(3, 0, SIGNAL_TO_GROUP)}},
};

/* A negative clock id holds a task id. The kernel keeps a thread's clock to its own process. */
#define CLOCK_RULES \
	{"a system clock", PASSED, {HAS_NONE(0, CLOCK_OF_TASK)}}, \
	{"a thread's clock", PASSED, {{0, CLOCK_OF_TASK | CLOCK_OF_THREAD, CLOCK_OF_TASK | CLOCK_OF_THREAD}}}

#define CLOCK_OF_TASK 0x80000000U
#define CLOCK_OF_THREAD 4U

RULES(clock_gettime) = {CLOCK_RULES};
RULES(clock_nanosleep) = {CLOCK_RULES};
RULES(timer_create) = {CLOCK_RULES};

RULES(clone) = {
	{"with no namespace and no CLONE_UNTRACED", CONTINUED, {HAS_NONE(0, CLONE_FORBIDDEN)}},
	{"with CLONE_UNTRACED and no namespace", TRACED, {{0, CLONE_FORBIDDEN, CLONE_UNTRACED}}},
};

RULES(unshare) = {
	{"with no namespace", REFUSED(EPERM), {HAS_NONE(0, CLONE_NAMESPACES | CLONE_NEWTIME)}},
};

RULES(wait4) = {
	{"for one id, with __WALL alone", CONTINUED, {HAS_NONE(0, INT32_MIN), IS(2, __WALL)}},
};

/* Without NEW_LISTENER, and so without WAIT_KILLABLE_RECV. */
#define HARMLESS_FILTER_FLAGS \
	(SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_LOG | SECCOMP_FILTER_FLAG_SPEC_ALLOW | SECCOMP_FILTER_FLAG_TSYNC_ESRCH)

RULES(seccomp) = {
	{"SECCOMP_SET_MODE_FILTER with no listener", CONTINUED, {IS(0, SECCOMP_SET_MODE_FILTER), IS_BUT_FOR(1, 0, HARMLESS_FILTER_FLAGS)}},
	{"SECCOMP_GET_ACTION_AVAIL", CONTINUED, {IS(0, SECCOMP_GET_ACTION_AVAIL)}},
};

#if HAS_LEGACY_CALLS
RULES(arch_prctl) = {ARCH_PRCTL_RULES};
#endif

RULES(prctl) = {
	PASS_ON(0, PR_SET_NAME),
	PASS_ON(0, PR_GET_NAME),
	PASS_ON(0, PR_SET_PDEATHSIG),
	PASS_ON(0, PR_GET_PDEATHSIG),
	{"PR_SET_NO_NEW_PRIVS", CONTINUED, {IS(0, PR_SET_NO_NEW_PRIVS)}},
	{"PR_GET_NO_NEW_PRIVS", CONTINUED, {IS(0, PR_GET_NO_NEW_PRIVS)}},
	PASS_ON(0, PR_SET_CHILD_SUBREAPER),
	PASS_ON(0, PR_GET_CHILD_SUBREAPER),
	PASS_ON(0, PR_SET_TIMERSLACK),
	PASS_ON(0, PR_GET_TIMERSLACK),
	PASS_ON(0, PR_SET_THP_DISABLE),
	PASS_ON(0, PR_GET_THP_DISABLE),
	PROCESSOR_PRCTL_RULES
	{"PR_CAPBSET_READ", CONTINUED, {IS(0, PR_CAPBSET_READ)}},
	{"PR_CAP_AMBIENT", CONTINUED, {IS(0, PR_CAP_AMBIENT)}},
	{"PR_GET_KEEPCAPS", CONTINUED, {IS(0, PR_GET_KEEPCAPS)}},
	{"PR_GET_SECUREBITS", CONTINUED, {IS(0, PR_GET_SECUREBITS)}},
	PASS_ON(0, PR_GET_SECCOMP),
	SERVE_ON(0, PR_CAPBSET_DROP),
	SERVE_ON(0, PR_SET_KEEPCAPS),
	SERVE_ON(0, PR_SET_SECUREBITS),
	SERVE_ON(0, PR_SET_DUMPABLE),
	SERVE_ON(0, PR_GET_DUMPABLE),
	{"PR_SET_SECCOMP", CONTINUED, {IS(0, PR_SET_SECCOMP)}},
	{"the loader's request", SERVED, {IS(0, LOADER_REQUEST)}},
	{"the tracer's request", SERVED, {IS(0, REPLACE_FD_REQUEST)}},
	{"the stub's request", SERVED, {IS(0, CACHE_REQUEST)}},
	{"the stub's request to open ahead", SERVED, {IS(0, OPEN_AHEAD_REQUEST)}},
	{"the stub's request for a channel", SERVED, {IS(0, CHANNEL_REQUEST)}},
	{"the stub's request for a lease on locks", SERVED, {IS(0, LOCK_LEASE_REQUEST)}},
};

RULES(prlimit64) = {
	{"own limits 0 to 3", PASSED, {IS(0, 0), IS_BUT_FOR(1, 0, 3)}},
	{"own limit 5", PASSED, {IS(0, 0), IS(1, 5)}},
	{"own limits 6 and 7", PASSED, {IS(0, 0), IS_BUT_FOR(1, 6, 1)}},
	{"own limits 8 to 15", PASSED, {IS(0, 0), IS_BUT_FOR(1, 8, 7)}},
};
_Static_assert(RLIMIT_CORE == 4, "the one limit that the rules leave out");

RULES(socketpair) = {
	PASS_PAIR(SOCK_STREAM),
	PASS_PAIR(SOCK_SEQPACKET),
};

RULES(sendto) = {
	ON_TRAPPED_FD,
	{"with no address, and without MSG_FASTOPEN, MSG_ZEROCOPY or MSG_OOB", PASSED,
	 {{4, UINT64_MAX, 0}, HAS_NONE(3, MSG_FASTOPEN | MSG_ZEROCOPY | MSG_OOB)}},
};

/* Init sends the listener before anyone can answer a notification. */
RULES(sendmsg) = {
	{"with cordon's own mark, and MSG_NOSIGNAL alone", PASSED, {IS(2, MSG_NOSIGNAL), {3, UINT64_MAX, UNTRAPPED_MARK}}},
};

RULES(recvmsg) = {
	{"with cordon's own mark, and without waiting", PASSED, {IS_BUT_FOR(2, MSG_DONTWAIT, MSG_CMSG_CLOEXEC), {5, UINT64_MAX, UNTRAPPED_MARK}}},
};

RULES(recvfrom) = {
	ON_TRAPPED_FD,
	/* Python's ssl module asks an unconnected socket for one byte, and must get ENOTCONN. */
	{"for one byte", CONTINUED, {{2, UINT64_MAX, 1}}},
	{"with no address, and without MSG_OOB or MSG_ERRQUEUE", PASSED,
	 {{4, UINT64_MAX, 0}, HAS_NONE(3, MSG_OOB | MSG_ERRQUEUE)}},
};

#define NATIVE_OPTIONS \
	PASS_OPTION(SO_RCVBUF), PASS_OPTION(SO_SNDTIMEO), PASS_OPTION(SO_RCVTIMEO), PASS_OPTION(SO_RCVLOWAT), \
	PASS_OPTION(SO_KEEPALIVE), PASS_OPTION(SO_REUSEADDR), PASS_OPTION(SO_LINGER), PASS_OPTION(SO_PASSCRED)
#define CONTINUE_OPTION(option) {#option, CONTINUED, {IS(1, SOL_SOCKET), IS(2, option)}}

RULES(setsockopt) = {NATIVE_OPTIONS, CONTINUE_OPTION(SO_SNDBUF)};
RULES(getsockopt) = {
	NATIVE_OPTIONS,
	CONTINUE_OPTION(SO_SNDBUF),
	CONTINUE_OPTION(SO_TYPE),
	CONTINUE_OPTION(SO_ERROR),
	CONTINUE_OPTION(SO_DOMAIN),
	CONTINUE_OPTION(SO_PROTOCOL),
	CONTINUE_OPTION(SO_ACCEPTCONN),
	CONTINUE_OPTION(SO_PEERCRED),
};
/* clang-format on */
