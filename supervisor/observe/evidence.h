/* What the launcher is told of the guests' doings: denials, changes, and files that were missed. */
#pragma once

#include "supervisor/guest/task.h"

/*
 * Fills in the program, and sends the denial, unless it is a repeat or one too many: those are only
 * counted. The task is in the call that is refused.
 */
void evidence_deny(struct task *task, struct supervisor_event *event);
uint64_t evidence_denials_omitted(void);

/* The VFS's hooks of these names; see `struct vfs_guests`. */
void evidence_denied_read(pid_t tid, const char *path);
void evidence_served_copy(const char *path, int verdict);
void evidence_changed(pid_t tid, enum vfs_change_kind kind, const char *path, const char *to);

/* After a call has failed with ENOENT. It is reported only if the launcher learns a policy. */
void evidence_note_miss(struct task *task, long number, const uint64_t arguments[6]);

/* Tells the launcher, once for each program, of a call that the table refuses. */
void evidence_note_refusal(struct task *task, long number);
