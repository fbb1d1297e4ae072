/* One cordon-egress, as its parent sees it. */
#pragma once

#include "base/problem.h"
#include "base/seqpacket.h"
#include "base/vector.h"
#include "protocol/egress.h"

struct egress_process {
	pid_t pid;
	struct host_fd channel; /* while it runs */
};

#define EGRESS_PROCESS_NONE ((struct egress_process){.channel = HOST_FD_NONE})

struct egress_events {
	VECTOR_FIELDS(struct egress_event);
};

/* Borrowed. `trust` may be none. */
struct egress_descriptors {
	struct host_fd uplink;
	struct host_fd trust;
	const struct host_fd *listeners;
};

/* It dies with the calling thread. */
int egress_process_start(struct egress_process *process, const struct egress_plan *plan,
			 struct egress_descriptors descriptors, struct problem *problem);
int egress_process_await_start(struct egress_process *process, struct problem *problem);

/* Waits for one event. Returns false, and closes the channel, at its end. */
bool egress_process_receive(struct egress_process *process, struct egress_event *event);

/* Never waits: few orders are ever under way, so the channel has room. */
int egress_process_order(const struct egress_process *process, const struct egress_order *order);

/*
 * Waits until the order has taken effect. Events that come first are appended to `deferred`. `fds`
 * may be NULL.
 */
bool egress_process_order_and_wait(struct egress_process *process, const struct egress_order *order,
				   const struct passed_fds *fds, struct egress_events *deferred);

/* Kills it unless it has ended, and returns its wait status. */
int egress_process_reap(struct egress_process *process);
