/*
 * Takes datagrams to their receivers. One that a guest sends with an address has been copied from
 * its memory. One that it sends with write(2) or send(2) arrives in the far end, and is forwarded.
 */
#pragma once

#include "netstack-shim/receive_queue.h"

/* Both complete the letter. The second returns -EAGAIN, and wakes `receiver` once it has room. */
int route_udp(struct net *net, struct socket *socket, struct net_endpoint to,
	      struct letter *letter);
int route_local(struct net *net, struct socket *socket, struct socket *receiver,
		struct letter *letter);

int route_find_receiver(struct net *net, uint64_t inode, struct socket **out);
/* A connected Unix socket hears only its peer. */
int route_check_receiver(const struct socket *socket, const struct socket *receiver);

/* Sends on what lies in the far end. */
void route_forward(struct net *net, struct socket *socket);
/* For an event on the far end. */
void route_serve(struct net *net, struct socket *socket);
/* For a closed socket. Returns whether it has sent all that it was given. */
bool route_wind_up(struct net *net, struct socket *socket);
