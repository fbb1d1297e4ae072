/*
 * Chooses how workers are woken. A worker normally wakes on its caller's core (SYNC_WAKE_UP), which
 * is ten times as fast as waking an idle one. When every core has a busy guest this is switched
 * off, because it would pull them all onto one core.
 */
#pragma once

#include "supervisor/guest/task.h"

/* Returns whether the kernel offers the choice. */
bool wake_mode_start(unsigned cores);

/* For a worker, before it serves the call. */
void wake_mode_note_call(struct task *task);
