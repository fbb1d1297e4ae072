#pragma once

#include "supervisor/runtime/context.h"

/* The supervisor's answers to what the VFS asks about guests. Changes are reported if it `audits`.
 */
struct vfs_guests vfs_hooks(bool audits);
