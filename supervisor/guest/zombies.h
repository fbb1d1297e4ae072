/*
 * Guests that have ended and await their parent. The tracer has let them go and does not see the
 * parent's wait, so their ids may be someone else's at any moment: each use asks the host again.
 */
#pragma once

#include "supervisor/guest/task.h"

/* For the tracer, when a process ends. */
void zombies_add(pid_t pid);

/* Appends pid_t values. */
void zombies_list(struct pid_list *out);

bool zombies_include(pid_t id);

/* The host's /proc/ID/`name`, or -ESRCH. */
int zombie_open_proc(pid_t id, const char *name, struct host_fd *out);

/* Whether the id is a task's or a zombie's. */
bool tasks_include(pid_t id);

/* Whether there are so many. Zombies count, since each keeps one of the host's ids. */
bool tasks_reach(size_t limit);
