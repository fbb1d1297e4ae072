/*
 * Tells the audit log of paths with a noted name, and of writes that failed. The launcher decides
 * which of them matter. What a guest gets is the same either way.
 */
#pragma once

#include "supervisor/guest/task.h"

/* For a handler, with the copy that it goes on to use. */
void attempts_note_path(int dir, const char *text);
void attempts_note_open(unsigned flags);
/* The VFS's hook `opened`. */
void attempts_note_opened(pid_t tid, const char *path, bool reads_decoy);
/* For the same worker, after every call. */
void attempts_note_result(struct task *task, long number, long result);
