/* One datagram, for a socket that net_check_send() or net_check_receive() has found to be served.
 */
#pragma once

#include "syscalls/handlers/socket_message.h"

/* Each returns the call's result. `*cut` tells whether the datagram was longer than the buffers. */
long send_datagram(struct task *task, struct guest_fd fd, const struct guest_message *message,
		   struct net_outgoing *outgoing);
long receive_datagram(struct task *task, struct guest_fd fd, const struct guest_message *message,
		      struct net_incoming *incoming, bool *cut);
