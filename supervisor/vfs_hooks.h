#pragma once

#include "supervisor/runtime/context.h"

/* Answers what the VFS asks about guests. Changes are reported only if the sandbox `audits`. */
struct vfs_guests vfs_hooks(bool audits);
