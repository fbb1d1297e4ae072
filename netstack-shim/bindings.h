/* Which socket has which port or Unix name. All of them exist in this sandbox alone. */
#pragma once

#include "netstack-shim/call.h"

int names_bind(struct call *call, struct socket *socket, const struct net_address *address);
/* Gives a socket that has no port yet a free one. */
int names_ensure_port(struct net *net, struct socket *socket);
/* A port for a client that is not a guest. It is not kept from others. */
uint16_t names_spare_port(struct net *net);
/* Sockets may share a port under SO_REUSEADDR only until one listens. */
int names_check_listen(struct net *net, struct socket *socket);
void names_remove(struct net *net, struct socket *socket);

/* Checks a guest's destination for this socket. The wildcard stands for the loopback. */
int names_parse_destination(const struct socket *socket, const struct net_address *address,
			    struct net_endpoint *out);
/* Where the traffic of a socket with a port comes from. */
struct net_endpoint names_source(const struct socket *socket, struct net_endpoint to);

/* Gives a socket the name that it needs to reach `to`, and takes that back. */
int names_imply(struct net *net, struct socket *socket, struct net_endpoint to);
void names_drop_implied(struct net *net, struct socket *socket);

/* The listener, or the datagram socket, that takes this traffic; or NULL. */
struct socket *names_find_port(struct net *net, int type, struct net_endpoint from,
			       struct net_endpoint to);
/* `address` has been through address_parse_local(). */
int names_find_local(struct call *call, int type, const struct net_address *address,
		     struct socket **out);
