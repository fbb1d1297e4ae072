#include "protocol/interfaces.h"

#include <net/if.h>
#include <net/if_arp.h>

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
		.v4 = ETHERNET_V4,
		.v4_prefix = 32,
		.v6 = ETHERNET_V6,
	},
};

in_addr_t interface_mask(const struct interface *interface)
{
	return UINT32_MAX << (32 - interface->v4_prefix);
}

bool interface_is_loopback(const struct interface *interface)
{
	return interface->flags & IFF_LOOPBACK;
}
