/* The rules of the syscall table that are for this processor alone. */
#pragma once

#include <sys/prctl.h>

#include "arch/aarch64/call_site.h"

/* clang-format off */
#define PROCESSOR_READ_RULES {"the loader's return", TRACED, {{0, UINT64_MAX, LOADER_RETURN_MARK}}},

/* Each acts on the calling thread's own registers and keys, or on how it names its own memory. */
#define PROCESSOR_PRCTL_RULES \
	PASS_ON(0, PR_SVE_GET_VL), PASS_ON(0, PR_SVE_SET_VL), \
	PASS_ON(0, PR_SME_GET_VL), PASS_ON(0, PR_SME_SET_VL), \
	PASS_ON(0, PR_PAC_RESET_KEYS), \
	PASS_ON(0, PR_PAC_GET_ENABLED_KEYS), PASS_ON(0, PR_PAC_SET_ENABLED_KEYS), \
	PASS_ON(0, PR_GET_TAGGED_ADDR_CTRL), PASS_ON(0, PR_SET_TAGGED_ADDR_CTRL),

/* What tracee.h asks of ptrace(2), for the supervisor's own filter. */
#define PROCESSOR_PTRACE_RULES \
	PASS_ON(0, PTRACE_SETREGSET), PASS_ON(0, PTRACE_PEEKDATA), PASS_ON(0, PTRACE_SYSEMU),
/* clang-format on */
