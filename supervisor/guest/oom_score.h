/*
 * What guests write to `oom_score_adj`. It is only remembered: the supervisor may write nothing in
 * the host's /proc. The first two are the VFS's hooks.
 */
#pragma once

#include "supervisor/guest/task.h"

int oom_score_open(pid_t pid, struct host_fd *out);
void oom_score_read(pid_t tid, struct wire_writer *out);
/* `task` has not run yet. `from` may be NULL. */
void oom_score_inherit(struct task *task, struct task *from);
