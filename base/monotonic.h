#pragma once

#include <stdint.h>
#include <time.h>

/* Milliseconds on a clock that never jumps. It is cheap to read, and may lag by a few. */
static inline int64_t monotonic_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
