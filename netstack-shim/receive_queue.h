/*
 * The receiving side of a datagram socket. Messages lie in the near end just as they were sent,
 * since guests may take them with read(2). What else is known of each, its envelope, waits here.
 * The bytes that are left in the near end tell which envelopes are spent.
 */
#pragma once

#include "netstack-shim/call.h"

struct letter {
	struct net_address from;
	struct in6_addr to;
	pid_t pid;
	const void *data;
	size_t size;
	const struct net_rights *rights; /* may be NULL */
};

/* Returns -EAGAIN if the receiver is full. */
int envelopes_deliver(struct net *net, struct socket *receiver, const struct letter *letter);
/* Takes the next message, or returns -EAGAIN. Returns its whole length. */
int envelopes_receive(struct net *net, struct socket *socket, struct net_incoming *message);
void envelopes_free(struct net *net, struct socket *socket);

/* recvmsg(2) that never waits. Returns the message's whole length. */
int native_receive(struct host_fd fd, struct iovec data, int flags, struct net_rights *rights);
