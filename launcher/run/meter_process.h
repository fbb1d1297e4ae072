/* Starts and stops cordon-meter. Only the supervisor talks to it. */
#pragma once

#include "base/fd.h"
#include "base/problem.h"

struct meter_process {
	pid_t pid;
	struct host_fd channel; /* the supervisor's end */
	struct host_fd registry;
};

#define METER_PROCESS_NONE ((struct meter_process){0, HOST_FD_NONE, HOST_FD_NONE})

int meter_process_start(struct meter_process *meter, bool counts_buffers, struct problem *problem);
void meter_process_stop(struct meter_process *meter);
