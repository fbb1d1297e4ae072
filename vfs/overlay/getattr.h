/* A file's attributes, put together from its node and from the host's or its backing file. */
#pragma once

#include "vfs/tree/tree.h"

enum {
	SHOWN_BLOCK_SIZE = 4096
};

/*  `real` is its backing or host file's, if at hand. */
int node_getattr(struct node *node, const struct statx *real, struct statx *out);
