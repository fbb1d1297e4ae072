/* What programs for this processor look like: their ELF machine, pages, addresses and linkers. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/machine.h"
#else
#error "cordon runs on x86-64 only"
#endif
