/* Which socket has which port or Unix name. All of them exist in this sandbox alone. */
#pragma once

#include "netstack-shim/receive_queue.h"

int bindings_bind(struct call *call, struct socket *socket, const struct net_address *address);
/* Gives a socket that has no port yet a free one. */
int bindings_ensure_port(struct socket *socket);
/* A port for a client that is not a guest. It is not kept from others. */
uint16_t bindings_spare_port(void);
/* Requires a Unix name, or ensures a port. SO_REUSEADDR shares one only until a socket listens. */
int bindings_check_listen(struct socket *socket);
void bindings_remove(struct socket *socket);

/* Checks a guest's destination for this socket. The wildcard stands for the loopback. */
int bindings_parse_destination(const struct socket *socket, const struct net_address *address,
			       struct net_endpoint *out);
/* Where the traffic of a socket with a port comes from. */
struct net_endpoint bindings_source(const struct socket *socket, struct net_endpoint to);

/* Makes a guest's `address` the socket's peer, and gives it the address and port that it lacks to
 * reach that. */
int bindings_autobind(struct socket *socket, const struct net_address *address);
/* Takes back what bindings_autobind() gave. */
void bindings_undo_autobind(struct socket *socket);

/* The listener, or the datagram socket, that takes this traffic; or NULL. */
struct socket *bindings_find_port(int type, struct net_endpoint from, struct net_endpoint to);
/* Multicast and broadcast. They reach the sandbox's own sockets, and never leave it. */
int bindings_deliver_to_group(const struct socket *sender, struct net_endpoint from,
			      struct net_endpoint to, struct datagram *datagram);
/* The socket that has a guest's Unix address. */
int bindings_find_local(struct call *call, int type, const struct net_address *address,
			struct socket **out);
