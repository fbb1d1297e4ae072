/* The tables of sockets in /proc/net; see proc_net(5). */
#pragma once

#include "base/wire.h"
#include "protocol/sockets.h"

/* TCP_LISTEN or the like, which Linux uses for every kind of socket. */
uint8_t sockets_tcp_state(const struct socket_fact *socket);
uint16_t sockets_port_of(const struct sockaddr_storage *address);

/* `facts` holds a `struct socket_fact` for each of the sandbox's sockets. */
void sockets_write(const char *name, struct wire_reader facts, struct wire_writer *out);
