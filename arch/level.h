/* How much of its architecture's instruction set this processor runs. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/level.h"
#else
#error "cordon runs on x86-64 only"
#endif
