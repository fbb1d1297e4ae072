/*
 * The numbers of system calls. A port defines those that old kernel headers lack, and
 * syscall_modern_form().
 */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/syscalls.h"
#else
#error "cordon runs on x86-64 only"
#endif
