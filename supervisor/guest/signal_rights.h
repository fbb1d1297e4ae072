/* Which guests may signal which, by their faked credentials. This keeps nobody from the host. */
#pragma once

#include "supervisor/guest/task.h"

/* Whether kill(2) lets the sender's credentials signal the task `id`. NULL stands for cordon. */
bool signal_is_allowed(const struct task *sender, pid_t id, int signal);
bool signal_is_allowed_to_all(const struct task *sender);
