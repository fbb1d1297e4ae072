/* Reads a task's memory mappings from /proc/TID/maps. */
#pragma once

#include "base/mappings.h"
#include "supervisor/guest/task.h"

/* Visits each mapping of a task as `each`. A task that is gone has none. */
#define for_each_mapping(each, task) for_each_mapping_in(each, mappings_text(task))

char *mappings_text(struct task *task);

/* Reads the entries of that many pages, from the one at `address` on. Those past the end are 0. */
int pagemap_read(struct task *task, uint64_t address, uint64_t out[PAGES_AT_ONCE]);
