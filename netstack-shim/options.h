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
};

void options_init(struct socket *socket);
void options_inherit(struct socket *server, const struct socket *listener);
