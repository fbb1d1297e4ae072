/*
 * The sockets that guests may have. A guest never holds one that can choose a destination by
 * itself, so all are connected Unix stream or seqpacket sockets.
 */
#pragma once

#include "base/fd.h"

/* socketpair(2), with seqpacket sockets standing in for datagram ones. */
int net_make_pair(int family, int type, int protocol, struct host_fd *first,
		  struct host_fd *second);

/* The errno for socket(2): there is nothing for a lone socket to connect to. */
int net_refuse_socket(int family, int type);
