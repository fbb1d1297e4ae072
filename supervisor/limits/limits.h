/*
 * Holds the sandbox to its limits. What cannot be counted in advance is measured by a thread of its
 * own, the more often the less room is left, which ends the sandbox once a limit has been passed.
 */
#pragma once

#include "protocol/limits.h"
#include "supervisor/guest/task.h"

/* Before init is forked, since that inherits the choice of cores. */
int limits_prepare(void);
int limits_start(void);

/* Counts a child that the task is about to have, unless that is one too many. */
bool limits_admit_child(struct task *task);
/* Once the child is in the table, or the task has gone on to something else. */
void limits_release_child(struct task *task);

/* Takes from an affinity mask the cores that are not the sandbox's. */
void limits_narrow_cores(char *mask, size_t size);
uint64_t limits_memory_left(void);
/* For work that is over, and that no guest or thread of ours accounts for any more. */
void limits_add_cpu_time(uint64_t nanoseconds);

void limits_look_again(void);
/* Tells the launcher, the first time, that a call has been refused. */
void limits_note_refusal(enum limit_kind kind);

/* For the tracer: a process has been retired, and is about to be reaped. */
void limits_note_end(pid_t pid);
enum limit_kind limits_ended_by(void);
void limits_report_usage(struct sandbox_usage *out);
