/*
 * Finds the places from which a guest keeps making calls that the stub could answer, and has the
 * guest lead them there. The supervisor only points the way: it writes no code.
 */
#pragma once

#include "arch/registers.h"
#include "supervisor/guest/memory.h"
#include <linux/seccomp.h>

/* Lists the known sites that earlier processes of the task's program have used. */
void call_sites_plan(struct task *task, struct stub_plan *plan);

/* For a worker, before the handler. Returns whether the task has been sent into the stub. */
bool call_sites_note_call(struct task *task, const struct seccomp_data *call);

/* At a signal's stop. Returns whether it was the stub's fault on a bad pointer, now undone. */
bool call_sites_catch_fault(struct task *task, struct registers *registers, int signal);

/* Before the task gets a seccomp filter of its own. */
void call_sites_turn_off(struct task *task);
