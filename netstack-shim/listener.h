/*
 * Listening and accepting. The far end of a client's own pair becomes the server's socket, so data
 * flows from guest to guest through the kernel. A byte in a listener's near end makes it readable
 * while connections wait.
 */
#pragma once

#include "netstack-shim/call.h"

bool listener_is_full(const struct socket *listener);
/* Connects a client whose name and peer are set, now or once the backlog has room. */
int listener_connect(struct socket *listener, struct socket *client);
/* Queues the server's side of a connection, for accept(2). Takes `*end`. `client` is NULL for a
 * client on the host. */
int listener_offer(struct socket *listener, const struct net_address *name,
		   const struct net_address *peer, const struct socket *client,
		   struct host_fd *end);

/* Takes a socket out of the queue that it is in, if any. */
void listener_dequeue(struct socket *socket);
/* Ends the connections that wait, and takes no more. */
void listener_stop(struct socket *listener);
