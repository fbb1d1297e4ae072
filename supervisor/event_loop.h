/*
 * The loop of the supervisor's main thread. It is entered once, and never waits for any one guest.
 * It hands each event to the tracer, and each of the launcher's orders to the jobs.
 */
#pragma once

#include "base/fd.h"

/*
 * Runs until every guest is gone, and returns the command's wait status. `child_signals` is a
 * signalfd for SIGCHLD.
 */
int event_loop_run(struct host_fd child_signals);
