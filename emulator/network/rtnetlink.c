#include "emulator/network/rtnetlink.h"

#include <net/if.h>
#include <string.h>

/* These must follow the C library's <net/if.h>. */
#include <linux/if.h>
#include <linux/rtnetlink.h>

static void put_attribute(struct wire_writer *body, uint16_t type, const void *data, size_t size)
{
	wire_put_raw(body, &(struct rtattr){(uint16_t)RTA_LENGTH(size), type},
		     sizeof(struct rtattr));
	wire_put_raw(body, data, size);
	wire_reserve(body, RTA_ALIGN(size) - size);
}

static void put_number(struct wire_writer *body, uint16_t type, int number)
{
	put_attribute(body, type, &number, sizeof(number));
}

static void put_own_address(struct wire_writer *body, uint16_t type,
			    const struct interface *interface, uint8_t family)
{
	if (family == AF_INET)
		put_number(body, type, (int)htonl(interface->v4));
	else
		put_attribute(body, type, &interface->v6, sizeof(interface->v6));
}

void rtnetlink_put_link(const struct interface *interface, struct wire_writer *body)
{
	const struct ifinfomsg link = {.ifi_type = interface->hardware,
				       .ifi_index = interface->index,
				       .ifi_flags = interface->flags | IFF_LOWER_UP};
	const uint8_t state = interface_is_loopback(interface) ? IF_OPER_UNKNOWN : IF_OPER_UP;

	wire_put_raw(body, &link, sizeof(link));
	put_attribute(body, IFLA_IFNAME, interface->name, strlen(interface->name) + 1);
	put_number(body, IFLA_TXQLEN, INTERFACE_QUEUE_LENGTH);
	put_attribute(body, IFLA_OPERSTATE, &state, sizeof(state));
	put_number(body, IFLA_MTU, interface->mtu);
	put_attribute(body, IFLA_ADDRESS, interface->hardware_address, ETH_ALEN);
}

void rtnetlink_put_address(const struct interface *interface, uint8_t family,
			   struct wire_writer *body)
{
	const struct ifaddrmsg address = {
		.ifa_family = family,
		.ifa_prefixlen = family == AF_INET ? interface->v4_prefix : 128,
		.ifa_flags = IFA_F_PERMANENT,
		.ifa_scope = interface_is_loopback(interface) ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE,
		.ifa_index = (uint32_t)interface->index,
	};

	wire_put_raw(body, &address, sizeof(address));
	put_own_address(body, IFA_ADDRESS, interface, family);
	if (family == AF_INET6)
		return;
	put_own_address(body, IFA_LOCAL, interface, family);
	put_attribute(body, IFA_LABEL, interface->name, strlen(interface->name) + 1);
}

static bool has_address(const struct interface *interface, uint8_t family, const void *address)
{
	in_addr_t v4;

	if (family == AF_INET6)
		return memcmp(address, &interface->v6, sizeof(interface->v6)) == 0;
	memcpy(&v4, address, sizeof(v4));
	return ((ntohl(v4) ^ interface->v4) & interface_mask(interface)) == 0;
}

void rtnetlink_put_route(uint8_t family, const void *destination, struct wire_writer *body)
{
	const struct interface *loopback = &interfaces[0];
	const struct interface *outward = &interfaces[1];
	const size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	const bool is_loopback = destination && has_address(loopback, family, destination);
	const bool is_local =
		is_loopback || (destination && has_address(outward, family, destination));
	const struct rtmsg route = {
		.rtm_family = family,
		.rtm_dst_len = destination ? (uint8_t)(size * 8) : 0,
		.rtm_table = RT_TABLE_MAIN,
		.rtm_protocol = destination ? RTPROT_UNSPEC : RTPROT_BOOT,
		.rtm_type = is_local ? RTN_LOCAL : RTN_UNICAST,
	};

	wire_put_raw(body, &route, sizeof(route));
	put_number(body, RTA_TABLE, RT_TABLE_MAIN);
	if (destination) {
		put_attribute(body, RTA_DST, destination, size);
		put_own_address(body, RTA_PREFSRC, is_loopback ? loopback : outward, family);
	}
	if (!is_local && family == AF_INET)
		put_number(body, RTA_GATEWAY, (int)htonl(GATEWAY_V4));
	put_number(body, RTA_OIF, (is_local ? loopback : outward)->index);
}
