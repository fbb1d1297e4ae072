/* Waiting, against deadlines in milliseconds of the monotonic clock. */
#pragma once

#include <stdint.h>

#include "base/fd.h"

#define NEVER UINT64_MAX

uint64_t clock_now(void);

/* The time-out that makes poll(2) return at `deadline`. */
int clock_until(uint64_t deadline);

/* Whether `fd` has `events`, an error or a hang-up at this moment. */
bool poll_now(struct host_fd fd, short events);

/*
 * Waits for the same. Returns false at `deadline`, or when the wait drags on although a blocked
 * signal asks cordon to end.
 */
bool poll_until(struct host_fd fd, short events, uint64_t deadline);
