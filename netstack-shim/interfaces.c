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
		.v4 = INADDR_LOOPBACK,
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
		.v4 = 192U << 24 | 2,
		.v4_prefix = 32,
		.v6 = {.s6_addr = {0xfd, 0x63, 0x6f, 0x72, 0x64, 0x6f, [15] = 2}},
	},
};

static in_addr_t mask_of(const struct interface *interface)
{
	return UINT32_MAX << (32 - interface->v4_prefix);
}

const struct interface *interface_of(struct in6_addr host)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		const struct interface *each = &interfaces[i];

		if (host_is_v4(host) ? !((host_to_v4(host) ^ each->v4) & mask_of(each))
				     : host_equal(host, each->v6))
			return each;
	}
	return NULL;
}

const struct interface *interface_find(int index, const char *name, size_t size)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		const size_t needed = strlen(interfaces[i].name) + 1;

		if (index ? index == interfaces[i].index
			  : size >= needed && memcmp(name, interfaces[i].name, needed) == 0)
			return &interfaces[i];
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
	return host_is_v4(host) ? host_from_v4(through->v4) : through->v6;
}

static void set_address(struct ifreq *request, in_addr_t address)
{
	const struct sockaddr_in whole = {.sin_family = AF_INET, .sin_addr = {htonl(address)}};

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
		set_address(out, interface->v4);
		return 0;
	case SIOCGIFNETMASK:
		set_address(out, mask_of(interface));
		return 0;
	case SIOCGIFBRDADDR:
		set_address(out, INADDR_ANY);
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
	const struct interface *found = request == SIOCGIFNAME
						? interface_find(interface->ifr_ifindex, "", 0)
						: interface_find(0, interface->ifr_name, IFNAMSIZ);

	return found ? describe(found, request, interface) : -ENODEV;
}
