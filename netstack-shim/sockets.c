#include "netstack-shim/sockets.h"

#include <sys/socket.h>

enum {
	TYPE_BITS = 0xf
};

static bool has_unknown_flags(int type)
{
	return type & ~(TYPE_BITS | SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int net_make_pair(int family, int type, int protocol, struct host_fd *first, struct host_fd *second)
{
	int kind = type & TYPE_BITS;
	int ends[2];

	if (has_unknown_flags(type))
		return -EINVAL;
	if (family != AF_UNIX)
		return family == AF_INET || family == AF_INET6 ? -EOPNOTSUPP : -EAFNOSUPPORT;
	if (protocol != 0 && protocol != PF_UNIX)
		return -EPROTONOSUPPORT;
	/* Even one of a connected pair, a datagram socket sends to whatever address it is given. */
	if (kind == SOCK_DGRAM || kind == SOCK_RAW)
		kind = SOCK_SEQPACKET;
	if (kind != SOCK_STREAM && kind != SOCK_SEQPACKET)
		return -ESOCKTNOSUPPORT;
	if (socketpair(AF_UNIX, kind | (type & SOCK_NONBLOCK) | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();
	first->raw = ends[0];
	second->raw = ends[1];
	return 0;
}

int net_refuse_socket(int family, int type)
{
	if (has_unknown_flags(type))
		return -EINVAL;
	if (family == AF_PACKET ||
	    ((family == AF_INET || family == AF_INET6) && (type & TYPE_BITS) == SOCK_RAW))
		return -EPERM;
	return -EAFNOSUPPORT;
}
