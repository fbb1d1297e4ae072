/* Opens a regular file's content: the host's file to read, or a backing file. */
#pragma once

#include "vfs/tree/tree.h"

/* It makes no permission check. Flags that write copy the file up. */
int open_content(struct node *node, int flags, struct host_fd *out);

/*
 * Makes an open backing file one that a guest may hold, and moves it to `out`. The caller holds the
 * node's lock, or is alone in knowing the node.
 */
int content_hand_over(struct node *node, struct scratch_file *file, int flags, struct host_fd *out);
