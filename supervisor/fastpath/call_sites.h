/*
 * Finds the places from which a guest keeps making calls that the stub could answer, and has the
 * guest lead them there. The supervisor only points the way: it writes no code.
 */
#pragma once

#include "supervisor/guest/task.h"

/* For a worker, before the handler. Returns whether the task has been sent to adopt this site. */
bool sites_count(struct task *task, long number, uint64_t next);

/* At a signal's stop. Returns whether it was the stub's fault on a bad pointer, now undone. */
bool sites_catch_fault(struct task *task, struct registers *registers, int signal);

/* Before the task gets a seccomp filter of its own. */
void sites_turn_off(struct task *task);
