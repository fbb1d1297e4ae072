/* The regular files that this process has listed lately, and the order in which it opens them. */
#pragma once

#include "protocol/lookup_cache.h"
#include "protocol/open_ahead.h"

/* Positions count up for ever. Threads may race here, which only spoils a guess. */
typedef uint32_t listed_at;

/* `records` is what getdents64(2) has given. */
void listings_add(cache_ref directory, const char *records, size_t size);
bool listings_are_empty(void);
__attribute__((nonnull)) bool listings_find(cache_ref directory, const char *name, size_t size,
					    listed_at *out);

/* Returns 1 or -1 if the program is going through its listings in that direction, or else 0. */
int listings_note_open(listed_at position);
/* After guesses that were of no use. */
void listings_lose_trust(void);
/* For a good while, as after a request that failed. */
void listings_give_up(void);
/* Fills in the names of the file at `position` and of those that will likely follow. */
void listings_guess(listed_at position, int step, struct open_ahead_request *out);
