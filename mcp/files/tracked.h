/* What Git tracks, to which no ignore rule applies. Paths are absolute and real. */
#pragma once

#include "base/text.h"

/* One repository's index, which is read at the first question. */
struct tracked {
	const char *top; /* borrowed; NULL outside any repository */
	bool is_loaded;
	struct text_list paths; /* from `top`, in the index's order, which is that of strcmp() */
};

#define scoped_tracked __attribute__((cleanup(tracked_free))) struct tracked

void tracked_free(struct tracked *tracked);

/* The top of the repository that holds the directory, for the caller to free; or NULL. */
char *tracked_find_top(const char *directory);

/* Whether the index names this file, or one in this directory. One that is unreadable names none.
 */
bool tracked_has(struct tracked *tracked, const char *path, bool is_directory);
