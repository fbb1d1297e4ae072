/*
 * Takes in a journal that the review helper has put in place of ours, while the sandbox was paused.
 * The tree forgets every change, and the new journal is replayed over it. What guests hold stays
 * valid: a file keeps its node if the new journal has its id, and a directory also if it is still
 * at the same path.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * No session may be running. `first_id` is the one that the helper was given. With `forgets_reads`,
 * what guests have read so far no longer counts towards a base. After a failure the tree is of no
 * use.
 */
int reload_if_replaced(uint64_t first_id, bool forgets_reads);
