/* A directory's names: those from below that no change hides, and the changes. */
#pragma once

#include "vfs/tree/tree.h"

/* Leaves out `.` and `..`. The directory is locked meanwhile. */
int listing_visit(struct node *directory, struct name_visitor visitor);

enum {
	BYTES_PER_NAME = 32 /* roughly, on a disk or in a listing */
};

size_t directory_estimate_names(struct node *directory);

/* Returns 0 or -ENOTEMPTY, or the error that kept it from looking. */
int listing_check_empty(struct node *directory);

/* A visitor that appends to the `struct wire_writer` at `self`. */
dir_visitor listing_store;
/* Reads back one of those names. */
void listing_load(struct wire_reader *in, struct dir_name *out);
