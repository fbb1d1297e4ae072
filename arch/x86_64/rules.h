/* The rules of the syscall table that are for this processor alone. */
#pragma once

#include <asm/prctl.h>

/* clang-format off */
#define PROCESSOR_READ_RULES
#define PROCESSOR_PRCTL_RULES

#define ARCH_PRCTL_RULES \
	PASS_ON(0, ARCH_SET_FS), PASS_ON(0, ARCH_GET_FS), \
	PASS_ON(0, ARCH_SET_GS), PASS_ON(0, ARCH_GET_GS), \
	{"ARCH_GET_XCOMP_SUPP", PASSED, {IS(0, 0x1021)}}, \
	{"ARCH_GET_XCOMP_PERM", PASSED, {IS(0, 0x1022)}}, \
	{"ARCH_REQ_XCOMP_PERM", PASSED, {IS(0, 0x1023)}},

/* What tracee.h asks of ptrace(2), for the supervisor's own filter. */
#define PROCESSOR_PTRACE_RULES PASS_ON(0, PTRACE_GETREGS), PASS_ON(0, PTRACE_SETREGS),
/* clang-format on */
