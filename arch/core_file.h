/*
 * What a core file says of a thread's registers, and how to find those that a thread had before it
 * entered the loader. The assembler reads this header too.
 */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/core_file.h"
#else
#include "arch/aarch64/core_file.h"
#endif
