/*
 * The options that the kernel does not keep for a Unix socket. Most have no meaning on a pair, and
 * are only remembered.
 */
#pragma once

#include "netstack-shim/sockets.h"

/* Those with an effect, as indexes into a socket's `options`. */
enum {
	OPTION_REUSE_PORT,
	OPTION_TIMESTAMP,
	OPTION_V6_ONLY,
	OPTION_PACKET_INFO,
	OPTION_RECEIVE_TTL,
	OPTION_RECEIVE_TOS,
	OPTION_V6_PACKET_INFO,
	OPTION_RECEIVE_HOPS,
	OPTION_RECEIVE_CLASS,
	OPTION_BROADCAST,
	OPTION_TOS,
	OPTION_TTL,
	OPTION_CLASS,
	OPTION_HOPS,
	OPTION_ERRORS,
	OPTION_V6_ERRORS,
};

void options_init(struct socket *socket);
void options_inherit(struct socket *server, const struct socket *listener);
/* Those of a TCP socket that the kernel keeps. */
void options_copy_native(struct host_fd to, struct host_fd from);
