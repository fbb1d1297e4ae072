/* Answers an open with a descriptor that was opened ahead, and asks for the next ones. */
#pragma once

#include "protocol/lookup_cache.h"

/* Before the program runs: takes in what the supervisor has opened for its start. */
void guesses_start(void);

/* Returns a descriptor as open(2) would, or STUB_NO_ANSWER. Then `*found` is the file. */
long guesses_open(int dir, const char *path, unsigned flags, cache_ref *found);
