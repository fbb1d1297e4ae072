/* The machine code that the self-test needs. */
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/probes.h"
#elif defined(__aarch64__)
#include "arch/aarch64/probes.h"
#else
#error "cordon runs on x86-64 and arm64 only"
#endif
