/*
 * The launcher's side of the egress process. With a network option it is started before the
 * sandbox, so that a failure stops the start. With none, it is started when the supervisor first
 * asks for it, and then only refuses and explains.
 */
#pragma once

#include <poll.h>

#include "cli/outcome.h"
#include "netstack-shim/egress/plan.h"

struct network {
	struct egress_plan plan; /* owns `settings.sockets`, and borrows the rest */
	struct host_fd listeners[EGRESS_MOST_LISTENERS];
	struct host_fd uplink; /* until the process is started */
	struct host_fd events; /* while it runs */
	pid_t pid;
};

#define NETWORK_NONE ((struct network){.uplink = HOST_FD_NONE, .events = HOST_FD_NONE})
#define scoped_network __attribute__((cleanup(network_close))) struct network

/* The process dies with the calling thread. `uplink` gets the supervisor's end. */
int network_open(struct network *network, const struct net_settings *settings,
		 struct host_fd *uplink, struct problem *problem);

struct pollfd network_watch(const struct network *network);

/* Call it when the watch has fired. */
void network_advance(struct network *network, struct outcome *outcome);

/* Once the supervisor is gone: gives what guests have sent a little time to leave. */
void network_finish(struct network *network, struct outcome *outcome);

void network_close(struct network *network);
