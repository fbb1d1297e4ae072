/* Opens files before a guest asks for them; see protocol/open_ahead.h. */
#pragma once

#include "vfs/tree/tree.h"

/* After a guest has really opened a regular file. It goes into its program's history. */
void open_ahead_note_open(const struct vfs_caller *caller, struct vfs_path path, int flags,
			  struct node *node);
