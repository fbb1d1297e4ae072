/*
 * The part of a filter that finds a call's action by its number.
 *
 * libseccomp tests each number apart. Testing ranges takes under half the steps, and every start
 * waits while the kernel compiles them.
 */
#pragma once

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

struct number_range {
	uint32_t first; /* it ends where the next begins; the last one has no end */
	uint32_t action;
};

/*
 * `ranges` ascend from 0, and the number is in the accumulator. `out` has room for four steps for
 * each range. Returns how many were written.
 */
size_t number_search_write(const struct number_range ranges[], size_t count,
			   struct sock_filter out[]);
