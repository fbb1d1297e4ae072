#pragma once

#include <sys/syscall.h>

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

/* These calls are newer than the oldest kernel headers that cordon builds with. */
#ifndef SYS_cachestat
#define SYS_cachestat 451
#endif
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
#ifndef SYS_map_shadow_stack
#define SYS_map_shadow_stack 453
#endif
#ifndef SYS_futex_wake
#define SYS_futex_wake 454
#endif
#ifndef SYS_futex_wait
#define SYS_futex_wait 455
#endif
#ifndef SYS_futex_requeue
#define SYS_futex_requeue 456
#endif
#ifndef SYS_statmount
#define SYS_statmount 457
#endif
#ifndef SYS_listmount
#define SYS_listmount 458
#endif
#ifndef SYS_lsm_get_self_attr
#define SYS_lsm_get_self_attr 459
#endif
#ifndef SYS_lsm_set_self_attr
#define SYS_lsm_set_self_attr 460
#endif
#ifndef SYS_lsm_list_modules
#define SYS_lsm_list_modules 461
#endif
#ifndef SYS_mseal
#define SYS_mseal 462
#endif
#ifndef SYS_setxattrat
#define SYS_setxattrat 463
#endif
#ifndef SYS_getxattrat
#define SYS_getxattrat 464
#endif
#ifndef SYS_listxattrat
#define SYS_listxattrat 465
#endif
#ifndef SYS_removexattrat
#define SYS_removexattrat 466
#endif
