/* The machine code that the self-test needs. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/probes.h"
#else
#error "cordon runs on x86-64 only"
#endif
