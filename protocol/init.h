/*
 * The channel between the supervisor and init, a Unix seqpacket pair.
 *
 * Init sends its report, and starts nothing until the supervisor has answered with one byte. After
 * that, each message from the supervisor is a job to start. Init sends a job's message back if it
 * could not fork for it, and ends when the channel is closed.
 */
#pragma once

#include "protocol/supervisor.h"

/* The name under which init shows in /proc. */
#define INIT_NAME "cordon-init"

/* If `err` is 0, the listener of the guests' filter comes with it. */
struct init_report {
	enum setup_step step;
	int err; /* a negative errno */
};

/* The descriptors of protocol/job.h come with it. */
struct init_job {
	uint32_t id;
};
