/* A directory's names: those from below that no change hides, and the changes. */
#pragma once

#include "vfs/tree/tree.h"

/* A result other than 0 ends the listing, and is returned. */
struct name_visitor {
	int (*visit)(void *self, const struct dir_name *found);
	void *self;
};

/* Leaves out `.` and `..`. The directory is locked meanwhile. */
int listing_visit(struct vfs *vfs, struct node *directory, struct name_visitor visitor);

/* Returns 0 or -ENOTEMPTY, or the error that kept it from looking. */
int listing_check_empty(struct vfs *vfs, struct node *directory);
