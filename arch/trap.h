/* A call that a seccomp filter has trapped, as the handler of SIGSYS finds it in its context. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/trap.h"
#else
#include "arch/aarch64/trap.h"
#endif
