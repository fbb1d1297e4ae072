/*
 * The time-outs. They have a thread of their own, which never talks to the launcher, so a launcher
 * that is stopped or blocked extends nothing.
 */
#pragma once

#include "supervisor/runtime/context.h"

/* Starts that thread, unless it runs already. */
int alarms_start(void);

/*
 * At `deadline` the command's group is asked to end, and after the grace it is killed. Init stands
 * for the whole sandbox. A deadline of 0 is none.
 */
void alarms_set(pid_t command, uint64_t deadline);

/* Before the command is reaped. Returns whether its time had run out. */
bool alarms_cancel(pid_t command);
