/* What programs for this processor look like: their ELF machine, pages, addresses and linkers. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/machine.h"
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#include "arch/aarch64/machine.h"
#else
#error "cordon runs on x86-64 and arm64 only"
#endif
