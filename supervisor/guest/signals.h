/*
 * Signals that the supervisor sends for a guest or for the launcher. They reach guests only. Each
 * is queued in its sender's name, and given its true code when the tracer sees it delivered.
 */
#pragma once

#include <signal.h>

#include "supervisor/guest/task.h"

siginfo_t signal_from(pid_t sender, int signal, int code);

int signal_process(pid_t pid, const siginfo_t *info);
/* `pid` may be 0, for whichever process the thread is in. */
int signal_thread(pid_t pid, pid_t tid, const siginfo_t *info);
/* Group 1 is every guest but the sender, as with kill(-1). */
int signal_group(pid_t sender, pid_t group, int signal);

/* At a signal stop. */
void signal_restore_sender(struct task *task);

/* From init, to a command that it has started. */
void signal_command(pid_t command, bool whole_group, int signal);
