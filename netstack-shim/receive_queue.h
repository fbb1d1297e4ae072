/*
 * The receiving side of a datagram socket. Messages lie in the near end just as they were sent,
 * since guests may take them with read(2). What else is known of each, such as its sender, waits
 * here in a header. The number of bytes that are left in the near end tells which headers belong to
 * messages that have been read.
 */
#pragma once

#include "netstack-shim/call.h"

struct datagram {
	struct net_address from;
	struct datagram_fact fact;
	const void *data;
	size_t size;
	const struct passed_fds *rights; /* may be NULL */
};

/* Returns -EAGAIN if the receiver is full. route_serve() then runs once it has room. */
int receive_queue_put(struct socket *receiver, const struct datagram *datagram);
/* Takes the next message, or returns -EAGAIN. Returns its whole length. */
int receive_queue_take(struct socket *socket, struct net_incoming *message);
/* Says, as ICMP would, that nobody listens at `to`. It is queued too under IP_RECVERR. */
void receive_queue_refuse(struct socket *sender, struct net_endpoint to,
			  const struct datagram *datagram);
/* As receive_queue_take(), under MSG_ERRQUEUE. */
int receive_queue_take_refusal(struct socket *socket, struct net_incoming *message);
/* Once the socket's error has been reported. */
void receive_queue_drop_token(struct socket *socket);
void receive_queue_free(struct socket *socket);

/* recvmsg(2) that never waits. Returns the message's whole length. */
int native_receive(struct host_fd fd, struct iovec data, int flags, struct passed_fds *rights);
