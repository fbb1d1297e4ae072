/* What is left of a job's process group, once its command has died of a time-out or a stop. */
#pragma once

#include "base/fd.h"

/*
 * The group has had its signal. Waits for it to empty, and kills those that are still in it after
 * the usual grace. `launcher` is the job's connection.
 */
void group_end(struct host_fd launcher, pid_t group);
