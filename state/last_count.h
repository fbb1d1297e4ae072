/*
 * To count a sandbox's changes takes time for each file, which a run of a large frozen one must
 * not. So the latest count is kept, for as long as the frozen layer stays, and branches inherit it.
 */
#pragma once

#include <jansson.h>

#include "state/sandbox.h"

/* `summary` is of the locked sandbox as it is now. Nothing is kept where counting is quick. */
void last_count_save(const struct sandbox *sandbox, json_t *summary);
/* The same, but it counts first. */
void last_count_take(const struct sandbox *sandbox);

/*
 * Returns that summary, and about how many more of the project's files have changed since. Returns
 * NULL if the changes should be counted.
 */
json_t *last_count_recall(const struct sandbox *sandbox, size_t *changed_since);
