/* What Git tracks, to which no ignore rule applies. Paths are absolute and real. */
#pragma once

#include "base/text.h"

/* The index that was last asked about. Starts zeroed. */
struct tracked {
	char *top;
	struct text_list paths; /* from `top`, in the index's order, which is that of strcmp() */
};

/* Whether the index names this file, or one in this directory. One that is unreadable names none.
 */
bool tracked_has(struct tracked *tracked, const char *path, bool is_directory);
