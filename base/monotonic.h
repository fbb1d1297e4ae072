#pragma once

#include <stdint.h>
#include <time.h>

/* Reads any clock, in nanoseconds. A clock that cannot be read gives 0. */
static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* As monotonic_ms(), for a time-out that must not end early. */
static inline uint64_t precise_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

/* Milliseconds on a clock that never jumps. It is cheap to read, and may lag by a few. */
static inline int64_t monotonic_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
