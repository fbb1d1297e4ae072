/*
 * Listening and accepting. The far end of a client's own pair becomes the server's socket, so data
 * flows from guest to guest through the kernel. A byte in a listener's near end makes it readable
 * while connections wait.
 */
#pragma once

#include "netstack-shim/call.h"

bool listener_is_full(const struct socket *listener);
/* Connects a client whose name and peer are set, now or once the backlog has room. */
int listener_call(struct net *net, struct socket *listener, struct socket *client);
/* Queues a connection that has no guest at its other end. Takes `*end`. */
int listener_offer(struct net *net, struct socket *listener, struct net_endpoint from,
		   struct net_endpoint to, struct host_fd *end);

/* Takes a socket out of the queue that it is in, if any. */
void listener_leave(struct socket *socket);
/* Ends the connections that wait, and takes no more. */
void listener_stop(struct net *net, struct socket *listener);
