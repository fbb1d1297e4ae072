/*
 * Making and removing a backing file are the slowest steps of creat(2) and unlink(2). Once guests
 * do much of that, a thread makes empty files ahead of need, and removes the spent ones. The
 * journal knows of neither, so after a crash they are leftovers like any other.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Removes whatever it still holds. From then on, callers do the work themselves. */
void file_pool_stop(void);

/* A new, empty backing file and its number. */
int file_pool_take(int flags, uint64_t *number, struct scratch_file *out);
/* For a small file. The room that a large one takes must be free when unlink(2) returns. */
void file_pool_discard(uint64_t number);
