#pragma once

#include "vfs/tree/tree.h"

enum copy_content {
	COPY_CONTENT,
	/* Otherwise the copy is withheld, and only its name and mode can change. */
	COPY_CONTENT_IF_READABLE,
	COPY_NO_CONTENT,
};

/*
 * Makes a file of the host the scratch layer's own, so that it can change. Any other node, a
 * directory too, is left as it is. -ESTALE asks for a new look-up. Not under `vfs.changes`.
 */
int copy_up(struct node *node, enum copy_content content);
/* The copying itself, without regard for the host's locks; see locked_copy.h. */
int copy_up_unlocked(struct node *node, enum copy_content content);
