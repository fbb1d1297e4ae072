/* What a guest did outside the target that is worth keeping. `apply` takes none of it. */
#pragma once

#include "review/merged.h"

struct review;

/* Both lists hold absolute paths. */
struct outside {
	struct text_list files; /* regular files and links that the host does not have just so */
	struct text_list removed;
};

/* Fills `review->outside`. What cannot be read counts as work. */
void outside_collect(struct review *review);
void outside_free(struct outside *outside);

static inline size_t outside_count(const struct outside *outside)
{
	return outside->files.count + outside->removed.count;
}

/* Adds lines that name the first few paths, and the command that copies the files out. */
void outside_describe(const struct review *review, struct text_list *lines);
