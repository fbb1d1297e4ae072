#pragma once

#include "supervisor/guest/task.h"

/* Appends the unwinder's answer for a task that waits in a call, if there is an unwinder. */
void stacks_take(struct task *task, struct wire_writer *out);
