/*
 * Takes datagrams to their receivers. One that a guest sends with an address has been copied from
 * its memory. One that it sends with write(2) or send(2) arrives in the far end, and is forwarded.
 */
#pragma once

#include "netstack-shim/receive_queue.h"

/* Fills in the sender of `datagram`, and delivers it. If the receiver is full, it is lost. */
int route_udp(struct socket *socket, struct net_endpoint to, struct datagram *datagram);
/* As route_udp(), but a full receiver gives -EAGAIN, and is woken once it has room. */
int route_local(struct socket *socket, struct socket *receiver, struct datagram *datagram);

/* For a UDP socket with a new peer. Has the kernel refuse a plain write that is too long. */
void route_limit_writes(struct socket *socket);

int route_find_receiver(uint64_t inode, struct socket **out);
/* A connected Unix socket hears only its peer. */
int route_check_receiver(const struct socket *socket, const struct socket *receiver);

/* Sends on what lies in the far end. */
void route_forward(struct socket *socket);
/* For an event on the far end. */
void route_serve(struct socket *socket);
/* For a closed socket. Returns whether it has sent all that it was given. */
bool route_flush(struct socket *socket);
