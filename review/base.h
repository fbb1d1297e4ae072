/*
 * A change's base is the content that it was made from. The guest has changed a file if its version
 * differs from the base, and the host likewise. Both together are a conflict.
 *
 * While the host still has the base, `delta->base` is the host's file. So it is, too, where the
 * base has not been kept and the host has changed the file: that is then a conflict which cannot be
 * merged.
 */
#pragma once

#include "review/review.h"

/* To hash more would hold up the end of a run for too long. */
#define MOST_HASHED_BYTES (UINT64_C(1) << 30)

/* Sets `base` and `host_changed`, for a delta that has its two sides and its baseline. */
void base_find(struct review *review, struct delta *delta);

/* Whether the guest's version is the base, although the host's is no longer. */
bool base_is_guests(struct review *review, const struct delta *delta);

/* Whether the host has changed the file, and `base` is what it was before. */
bool base_is_kept(const struct delta *delta);

/* Whether a program in the paused sandbox has this file open; or, with `to_write`, may write to it.
 */
bool base_is_open(struct review *review, const struct layer_node *node, bool to_write);

/*
 * Makes a baseline whose base is `file`, and keeps that in the layer. `host` is the host's file, if
 * that is known to have the same content, or NULL.
 */
int base_store(struct review *review, const struct merged_file *file, const struct baseline *host,
	       struct baseline *out);
