#pragma once

#include <sys/syscall.h>

#define HAS_LEGACY_CALLS 0
#define HAS_GETCPU_IN_VDSO 0

#define CLONE_LAST_ARGUMENTS POINTER(tls), POINTER(child_tid)

/* What the C library's functions of these names call. */
#define SYS_libc_poll SYS_ppoll
#define SYS_libc_epoll_wait SYS_epoll_pwait
#define SYS_libc_time SYS_clock_gettime

static inline long syscall_modern_form(long number)
{
	return number;
}
