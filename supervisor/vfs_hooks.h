#pragma once

#include "supervisor/runtime/context.h"

/* Answers what the VFS asks about guests. Changes are reported only if the sandbox `audits`. */
struct vfs_guests vfs_hooks(bool audits);

/* On a worker, the task whose call it is serving. It means nothing between calls. */
extern _Thread_local struct task *vfs_hooks_caller;
