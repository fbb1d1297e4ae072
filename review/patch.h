/* One change as a piece of a patch in Git's format. */
#pragma once

#include "review/output.h"
#include "review/review.h"

struct line_counts {
	size_t added;
	size_t removed;
	bool is_text; /* else there are no counts */
};

/* `delta` is a listed one. What the format cannot say becomes a `#` line. */
int patch_print(struct review *review, const struct delta *delta, bool all_text,
		struct output *output);
int patch_count(struct review *review, const struct delta *delta, bool all_text,
		struct line_counts *out);
