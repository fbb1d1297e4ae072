#include "emulator/network/socket_kinds.h"

#include <errno.h>
#include <linux/netlink.h>

enum {
	TYPE_BITS = 0xf
};

static int normalize_ip(struct net_kind *kind)
{
	int usual = kind->type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;

	if (kind->type == SOCK_RAW || kind->type == SOCK_PACKET)
		return -EPERM;
	if (kind->type != SOCK_STREAM && kind->type != SOCK_DGRAM)
		return -ESOCKTNOSUPPORT;
	/* What Linux tells a user who is not allowed to ping. */
	if (kind->type == SOCK_DGRAM &&
	    kind->protocol == (kind->family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6))
		return -EACCES;
	if (kind->protocol != 0 && kind->protocol != usual)
		return -EPROTONOSUPPORT;
	kind->protocol = usual;
	return 0;
}

static int normalize_local(struct net_kind *kind)
{
	if (kind->protocol != 0 && kind->protocol != PF_UNIX)
		return -EPROTONOSUPPORT;
	kind->protocol = 0;
	if (kind->type == SOCK_RAW)
		kind->type = SOCK_DGRAM;
	return kind->type == SOCK_STREAM || kind->type == SOCK_SEQPACKET || kind->type == SOCK_DGRAM
		       ? 0
		       : -ESOCKTNOSUPPORT;
}

int socket_kind_normalize(struct net_kind *kind)
{
	if (kind->type & ~(TYPE_BITS | SOCK_NONBLOCK | SOCK_CLOEXEC))
		return -EINVAL;
	kind->type &= TYPE_BITS;
	if (kind->type > SOCK_PACKET)
		return -EINVAL;
	switch (kind->family) {
	case AF_INET:
	case AF_INET6:
		return normalize_ip(kind);
	case AF_UNIX:
		return normalize_local(kind);
	case AF_NETLINK:
		if (kind->type != SOCK_RAW && kind->type != SOCK_DGRAM)
			return -ESOCKTNOSUPPORT;
		return kind->protocol == NETLINK_ROUTE || kind->protocol == NETLINK_SOCK_DIAG
			       ? 0
			       : -EPROTONOSUPPORT;
	case AF_PACKET:
		return -EPERM;
	default:
		return -EAFNOSUPPORT;
	}
}
