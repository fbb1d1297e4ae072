/*
 * Keeps the layer's metacopies whole while the layer is made anew; see vfs/lower/metacopy.h. One
 * can stay as it is only while the host's file stays at its origin, and out of the guests' sight.
 */
#pragma once

#include "review/review.h"

extern const char metacopy_is_lost[];

struct metacopy {
	struct layer_node *node;
	char *origin;
	struct merged_file content; /* its mode is 0 if that is lost */
};

struct metacopies {
	VECTOR_FIELDS(struct metacopy);
};

#define scoped_metacopies __attribute__((cleanup(metacopies_free))) struct metacopies

int metacopies_list(struct review *review, struct metacopies *out);
void metacopies_free(struct metacopies *metacopies);

/* Leads it to its origin again, after the layer's directories have been made anew. */
void metacopy_keep(struct review *review, const struct metacopy *metacopy);
/* Makes it a plain file of the layer, with a copy of its content. */
int metacopy_fill(struct review *review, const struct metacopy *metacopy);

/* Whether this is the very file of the host's that the metacopy was made from. */
bool metacopy_is_of(const struct layer_node *node, const struct statx *status);
/* Makes the file that the host has at `path` now the content of this metacopy. */
void metacopy_bind(struct review *review, struct layer_node *node, const char *path);

/* Whether the host's file here lives on as a metacopy, so that the change needs no base. */
bool metacopy_carries(const struct delta *delta);
