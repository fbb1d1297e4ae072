/*
 * Holds the sandbox to its limits. What cannot be counted in advance is measured by a thread of its
 * own, the more often the less room is left, which ends the sandbox once a limit has been passed.
 */
#pragma once

#include "protocol/limits.h"
#include "supervisor/guest/task.h"

void limits_start(unsigned cores);
/* For the tracer, which measures if no thread could be started. Returns a time-out for poll. */
int limits_tick(void);

/* Counts a child that the task is about to have, unless that is one too many. */
bool limits_admit_child(struct task *task);
/* Once the child is in the table, or the task has gone on to something else. */
void limits_release_child(struct task *task);

/* Takes from an affinity mask the cores that are not the sandbox's. */
void limits_narrow_cores(char *mask, size_t size);

void limits_look_again(void);
/* Tells the launcher, the first time, that a call has been refused. */
void limits_note_refusal(enum limit_kind kind);

/* Kills every guest, from any thread. */
void limits_end(enum limit_kind kind);
enum limit_kind limits_ended_by(void);
