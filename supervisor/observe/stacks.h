#pragma once

#include "arch/registers.h"
#include "supervisor/guest/task.h"

/* Appends the unwinder's answer for a task that waits in a call. `unwinder` may be none. */
void stacks_take(struct host_fd unwinder, struct task *task, const struct registers *registers,
		 struct wire_writer *out);
