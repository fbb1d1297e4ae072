#pragma once

#include "supervisor/runtime/context.h"

/* The supervisor's answers to what the VFS asks about guests. */
struct vfs_guests hooks_for(struct sandbox *sandbox);
