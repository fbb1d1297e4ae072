/* What the launcher is told of the guests' doings. */
#pragma once

#include "supervisor/guest/task.h"

struct evidence *evidence_create(uint64_t seed);

/*
 * Fills in the program, and sends the denial, unless it is a repeat or one too many: those are only
 * counted. The task is in the call that is refused.
 */
void evidence_deny(struct task *task, struct supervisor_event *event);
uint64_t evidence_denials_omitted(const struct sandbox *sandbox);

/* The VFS's hook. */
void evidence_note_change(void *sandbox, pid_t tid, enum vfs_change_kind kind, const char *path,
			  const char *to);

/* After a call has failed with ENOENT. */
void evidence_note_miss(struct task *task, long number, const uint64_t arguments[6]);
