/*
 * cordon-review splits in two before it reads anything of a guest's. The child is confined, and
 * does the work. The parent, its monitor, keeps the operator's rights and reads nothing but the
 * child's requests: it runs the tasks that were offered before the split, and cleans up.
 */
#pragma once

#include "review/workspace.h"

/*
 * It runs in the monitor, where memory is as it was at the split. `words` come from the child, and
 * are not to be trusted. A NULL ends them.
 */
typedef int monitor_task(void *self, char *const *words);

/* Only before the split. */
void monitor_offer(monitor_task *task, void *self);
/* Has the monitor run that task, and returns its result. `words` may be NULL. */
int monitor_ask(monitor_task *task, void *self, char *const *words);

/* Makes the workspace, and returns its path. That lasts until the program ends. */
const char *monitor_make_workspace(const struct sandbox *sandbox);
const char *monitor_workspace(void);

/* Has what a change to this sandbox leaves unused freed at the end. */
void monitor_note_change(const struct sandbox *sandbox);

/*
 * Returns only in the child, or after a failure. The monitor ends as the child does, once the
 * writer has ended too. `data` is the one directory besides the workspace that the child may write,
 * or none.
 */
int monitor_split(struct host_fd data);
