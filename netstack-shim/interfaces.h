/*
 * The interfaces that guests see. Beside `lo` there is an `eth0` that leads nowhere: with only
 * loopback addresses, getaddrinfo(3) under AI_ADDRCONFIG finds nothing of either family.
 */
#pragma once

#include <net/ethernet.h>

#include "netstack-shim/address.h"

struct interface {
	const char *name;
	int index;
	unsigned flags;
	int mtu;
	unsigned short hardware;
	uint8_t hardware_address[ETH_ALEN];
	in_addr_t v4; /* in host byte order */
	uint8_t v4_prefix;
	struct in6_addr v6;
};

enum {
	INTERFACE_COUNT = 2,
	INTERFACE_QUEUE_LENGTH = 1000,
};

extern const struct interface interfaces[INTERFACE_COUNT];

/* NULL unless the address is the sandbox's own. */
const struct interface *interface_of(struct in6_addr host);
/* Goes by `index`, or if that is 0 by `name`, which has `size` bytes. Returns NULL for none. */
const struct interface *interface_find(int index, const char *name, size_t size);
/* The IPv4 netmask, in host byte order. */
in_addr_t interface_mask(const struct interface *interface);
bool interface_is_loopback(const struct interface *interface);
/* The address that traffic to `host` comes from. The wildcard counts as the loopback. */
struct in6_addr interface_source(struct in6_addr host);

/* An answer about an interface. None ever changes, so generate/make_answers.c makes them all. */
struct fixed_answer {
	unsigned question; /* an ioctl's request, or a netlink request's type */
	int index;	   /* the interface's */
	uint8_t family;	   /* of the address that a netlink message describes; else 0 */
	uint8_t offset;	   /* in a struct ifreq */
	uint16_t size;
	const char *bytes; /* of a netlink message, what follows its header */
};

/* Each list ends with an empty answer. */
extern const struct fixed_answer ioctl_answers[];
extern const struct fixed_answer netlink_answers[];
