/* What the launcher is told of the guests' doings: denials, changes, and files that were missed. */
#pragma once

#include "supervisor/guest/task.h"

/* Sends the denial, with the stack. The task is in the call that is refused. */
void evidence_deny(struct task *task, struct supervisor_event *event);

/* The VFS's hooks of these names; see `struct vfs_guests`. */
void evidence_denied_read(pid_t tid, const char *path);
void evidence_served_copy(const char *path, int verdict);
void evidence_changed(pid_t tid, enum vfs_change_kind kind, const char *path, const char *to);

/* After a call has failed with ENOENT. It is reported only if the launcher learns a policy. */
void evidence_note_miss(struct task *task, long number, const uint64_t arguments[6]);

/* Of a call that the table refuses, or that a handler has. */
void evidence_note_refusal(struct task *task, long number, int error, bool is_of_table);
/* EVENT_FORKED or EVENT_ENDED. Threads are left out. */
void evidence_note_process(enum supervisor_event_kind kind, const struct task *task, int code);
/* Fills in the process and the program, and sends the event. */
void evidence_tell(const struct task *task, struct supervisor_event *event,
		   const struct wire_writer *tail);
