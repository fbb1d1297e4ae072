/*
 * Answers calls from the look-up cache. It stays in every guest, with the loader. It runs as the
 * guest, on the caller's stack and with no vector register, and nothing relies on it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/call_site.h"
#include "base/results.h"
#include "protocol/loader.h"
#include "protocol/lookup_cache.h"

#pragma GCC visibility push(hidden)
extern struct stub_state stub_state;
extern struct stub_plan stub_plan;
extern const struct lookup_cache *stub_cache; /* NULL until it is mapped */
#pragma GCC visibility pop

void stub_map_cache(int fd);
/* Maps the cache, unless that is done. One thread at a time. */
bool stub_start(void);

/* Returns the call's result, or STUB_NO_ANSWER. */
long stub_answer(long number, const uint64_t arguments[6]);
