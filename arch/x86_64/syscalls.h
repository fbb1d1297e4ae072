#pragma once

#include <sys/syscall.h>

#define HAS_LEGACY_CALLS 1
#define HAS_GETCPU_IN_VDSO 1

#define CLONE_LAST_ARGUMENTS POINTER(child_tid), POINTER(tls)

/* What the C library's functions of these names call. */
#define SYS_libc_poll SYS_poll
#define SYS_libc_epoll_wait SYS_epoll_wait
#define SYS_libc_time SYS_time

/*
 * Newer processors lack the calls that a more general one has replaced. This gives that general
 * call, for the old ones that the supervisor tells apart by number, and otherwise `number` itself.
 */
static inline long syscall_modern_form(long number)
{
	switch (number) {
	case SYS_stat:
	case SYS_lstat:
		return SYS_newfstatat;
	case SYS_access:
		return SYS_faccessat;
	case SYS_readlink:
		return SYS_readlinkat;
	case SYS_open:
		return SYS_openat;
	case SYS_fork:
	case SYS_vfork:
		return SYS_clone;
	case SYS_epoll_wait:
		return SYS_epoll_pwait;
	default:
		return number;
	}
}
