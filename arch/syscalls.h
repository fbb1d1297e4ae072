/*
 * The numbers of system calls. A port says whether it has those of syscalls/table/legacy.def, and
 * defines syscall_modern_form().
 */
#pragma once

#include <stdbool.h>

#ifdef __x86_64__
#include "arch/x86_64/syscalls.h"
#else
#include "arch/aarch64/syscalls.h"
#endif

/* These calls are newer than the oldest kernel headers that cordon builds with. Every
 * processor has the same numbers for them. */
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

/* A signal may end these calls half way, with the count of bytes that they have moved. */
static inline bool moves_bytes(long number)
{
	return number == SYS_read || number == SYS_readv || number == SYS_recvfrom ||
	       number == SYS_recvmsg || number == SYS_write || number == SYS_writev ||
	       number == SYS_sendto || number == SYS_sendmsg;
}
