#include <linux/netlink.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	send_to_listener(brief, TRY(socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK)), 0);
}

PROBE(canary_netlink, "send to a netlink socket of the host's, which cordon emulates");
