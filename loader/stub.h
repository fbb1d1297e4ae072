/*
 * Answers calls from the look-up cache. It stays in every guest, with the loader. It runs as the
 * guest, on the caller's stack and with no vector register, and nothing relies on it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/results.h"

/* The supervisor sets this once the guest has a seccomp filter, which must see every call. */
__attribute__((visibility("hidden"))) extern volatile bool stub_is_off;

/* Maps the cache, unless that is done. One thread at a time. */
bool stub_start(void);

/* Returns the call's result, or STUB_NO_ANSWER. */
long stub_answer(long number, const uint64_t arguments[6]);
