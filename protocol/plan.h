/* How the plan travels from the launcher to the supervisor, which has no arguments or environment.
 */
#pragma once

#include "base/wire.h"
#include "protocol/supervisor.h"

/* The supervisor's descriptors, after the guests' three. The plan says which optional ones count.
 */
enum {
	PLAN_FD = 3,
	CHANNEL_FD,
	SCRATCH_FD,
	UPLINK_FD, /* see protocol/uplink.h */
	VERDICTS_FD,
	FIRST_OPTIONAL_FD,
	TERMINAL_FD = FIRST_OPTIONAL_FD,
	DIGESTS_FD,
	UNWINDER_FD,
	CGROUP_FD,
	PASSED_FD_COUNT,
};

void plan_encode(const struct sandbox_plan *plan, struct wire_writer *out);

/* Reads PLAN_FD. What `out` points to lasts as long as the process. */
int plan_receive(struct sandbox_plan *out);
