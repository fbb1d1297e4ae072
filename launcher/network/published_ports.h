/* The host's ports of --publish. They are bound here, so that a busy one stops the start. */
#pragma once

#include "base/problem.h"
#include "policy/net/rules.h"
#include "protocol/egress.h"

/* Starts zeroed. */
struct listeners {
	struct host_fd sockets[EGRESS_MOST_LISTENERS];
	uint16_t guest_ports[EGRESS_MOST_LISTENERS];
	size_t count;
};

/*
 * Adds a listener for each loopback address and each port. A host's port of 0 is replaced by a free
 * one, and a line says which.
 */
int published_ports_bind(struct net_publication ports[], size_t count, struct listeners *listeners,
			 struct problem *problem);

/* Takes ownership of `socket`, which may be none. */
void listeners_add(struct listeners *listeners, struct host_fd *socket, uint16_t guest_port);
void listeners_close(struct listeners *listeners);
