/* Guesses from what the program opened the last time; see `struct cache_history`. */
#pragma once

#include <stdint.h>

#include "protocol/open_ahead.h"

/* `round` is that of the guesses that came with the plan; see held_tidy(). */
void history_start(uint32_t round);

/*
 * Names `path` in the request, and at most `most` files in all of those that followed it. Returns
 * how many.
 */
unsigned history_guess(const char *path, uint32_t round, unsigned most,
		       struct open_ahead_request *out);
