#pragma once

#include "vfs/tree/tree.h"

/* Borrowed until the session ends. */
struct node *context_cwd(struct vfs_context *context);
mode_t context_umask(struct vfs_context *context);
