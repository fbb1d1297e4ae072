/* How much of its architecture's instruction set this processor runs: NATIVE_VARIANTS are
 * the names of the levels from NATIVE_LOWEST_LEVEL on. */
#pragma once

#include <stddef.h>

#ifdef __x86_64__
#include "arch/x86_64/level.h"
#else
#include "arch/aarch64/level.h"
#endif

static inline const char *level_name(int level)
{
	static const char *const names[] = {NATIVE_VARIANTS};
	const unsigned index = (unsigned)(level - NATIVE_LOWEST_LEVEL);

	return index < sizeof(names) / sizeof(*names) ? names[index] : NULL;
}
