/* Following a started sandbox: its output, the probe's holds, and the canaries. */
#pragma once

#include "selftest/canaries/scene.h"
#include "selftest/driver/trial.h"

/*
 * Starts the sandbox, and returns when it has exited, its time is up, or SIGTERM arrives. That
 * signal and SIGCHLD must be blocked. The caller ends whatever processes are left.
 */
void monitor_run(struct scene *scene, const char *against, struct trial *trial);
