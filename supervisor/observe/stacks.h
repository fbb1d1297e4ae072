#pragma once

#include "arch/registers.h"
#include "base/seqpacket.h"
#include "supervisor/guest/task.h"

/* Appends the unwinder's answer for a task that waits in a call. `unwinder` may be none. */
void stacks_take(struct host_fd unwinder, struct task *task, const struct registers *registers,
		 struct wire_writer *out);

/* Appends the program, and each library that the host lacks, as protocol/crash.h says. */
void stacks_list_modules(struct task *task, struct wire_writer *out, struct passed_fds *files);
