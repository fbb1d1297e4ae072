#pragma once

#include "supervisor/guest/memory.h"

/* Fails as execve(2) would for these lists, with `extra` bytes more: -E2BIG or -EFAULT. */
int exec_check_arguments(struct task *task, struct guest_ptr argv, struct guest_ptr envp,
			 size_t extra);
