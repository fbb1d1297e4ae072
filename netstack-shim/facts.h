/* What TCP_INFO and /proc/net say of sockets. */
#pragma once

#include "netstack-shim/sockets.h"

/* TCP_LISTEN or the like, which Linux uses for every kind of socket. */
uint8_t socket_tcp_state(const struct socket *socket);
