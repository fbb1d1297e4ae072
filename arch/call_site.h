/*
 * How a library makes a system call, and how such a call site is turned into a jump to a
 * trampoline. The assembler reads this header too.
 */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/call_site.h"
#else
#include "arch/aarch64/call_site.h"
#endif
