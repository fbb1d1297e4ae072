#include "netstack-shim/interfaces.h"

#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "netstack-shim/net.h"

/* 192.0.0.2 is never on a wire (RFC 7335), so it hides no host that the operator may allow. */
const struct interface interfaces[INTERFACE_COUNT] = {
	{
		.name = "lo",
		.index = 1,
		.flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING,
		.mtu = 65536,
		.hardware = ARPHRD_LOOPBACK,
		.v4 = {127, 0, 0, 1},
		.v4_prefix = 8,
		.v6 = IN6ADDR_LOOPBACK_INIT,
	},
	{
		.name = "eth0",
		.index = 2,
		.flags = IFF_UP | IFF_RUNNING,
		.mtu = ETH_DATA_LEN,
		.hardware = ARPHRD_ETHER,
		.hardware_address = {2, 0, 192, 0, 0, 2},
		.v4 = {192, 0, 0, 2},
		.v4_prefix = 32,
		.v6 = {.s6_addr = {0xfd, 0x63, 0x6f, 0x72, 0x64, 0x6f, [15] = 2}},
	},
};

static struct in_addr v4_of(const struct interface *interface)
{
	struct in_addr address;

	memcpy(&address, interface->v4, sizeof(address));
	return address;
}

static struct in_addr mask_of(const struct interface *interface)
{
	return (struct in_addr){htonl(UINT32_MAX << (32 - interface->v4_prefix))};
}

const struct interface *interface_of(struct in6_addr host)
{
	for (const struct interface *each = interfaces; each < interfaces + INTERFACE_COUNT;
	     each++) {
		uint32_t difference = host_to_v4(host).s_addr ^ v4_of(each).s_addr;

		if (host_is_v4(host) ? !(difference & mask_of(each).s_addr)
				     : host_equal(host, each->v6))
			return each;
	}
	return NULL;
}

bool interface_is_loopback(const struct interface *interface)
{
	return interface->flags & IFF_LOOPBACK;
}

struct in6_addr interface_source(struct in6_addr host)
{
	const struct interface *through = host_is_wildcard(host) ? interfaces : interface_of(host);

	if (!through)
		through = &interfaces[1];
	return host_is_v4(host) ? host_from_v4(v4_of(through)) : through->v6;
}

static void set_address(struct ifreq *request, struct in_addr address)
{
	const struct sockaddr_in whole = {.sin_family = AF_INET, .sin_addr = address};

	memcpy(&request->ifr_addr, &whole, sizeof(whole));
}

static int describe(const struct interface *interface, unsigned request, struct ifreq *out)
{
	switch (request) {
	case SIOCGIFNAME:
		snprintf(out->ifr_name, sizeof(out->ifr_name), "%s", interface->name);
		return 0;
	case SIOCGIFINDEX:
		out->ifr_ifindex = interface->index;
		return 0;
	case SIOCGIFFLAGS:
		out->ifr_flags = (short)interface->flags;
		return 0;
	case SIOCGIFMTU:
		out->ifr_mtu = interface->mtu;
		return 0;
	case SIOCGIFMETRIC:
		out->ifr_metric = 0;
		return 0;
	case SIOCGIFTXQLEN:
		out->ifr_qlen = INTERFACE_QUEUE_LENGTH;
		return 0;
	case SIOCGIFADDR:
	case SIOCGIFDSTADDR:
		set_address(out, v4_of(interface));
		return 0;
	case SIOCGIFNETMASK:
		set_address(out, mask_of(interface));
		return 0;
	case SIOCGIFBRDADDR:
		set_address(out, (struct in_addr){INADDR_ANY});
		return 0;
	case SIOCGIFHWADDR:
		out->ifr_hwaddr = (struct sockaddr){.sa_family = interface->hardware};
		memcpy(out->ifr_hwaddr.sa_data, interface->hardware_address, ETH_ALEN);
		return 0;
	default:
		return -ENOTTY;
	}
}

int net_describe_interface(unsigned request, struct ifreq *interface)
{
	for (const struct interface *each = interfaces; each < interfaces + INTERFACE_COUNT;
	     each++) {
		if (request == SIOCGIFNAME ? interface->ifr_ifindex == each->index
					   : !strncmp(interface->ifr_name, each->name, IFNAMSIZ))
			return describe(each, request, interface);
	}
	return -ENODEV;
}

void net_list_interfaces(struct wire_writer *out)
{
	for (const struct interface *each = interfaces; each < interfaces + INTERFACE_COUNT;
	     each++) {
		struct ifreq entry;

		memset(&entry, 0, sizeof(entry));
		describe(each, SIOCGIFNAME, &entry);
		describe(each, SIOCGIFADDR, &entry);
		wire_put_raw(out, &entry, sizeof(entry));
	}
}
