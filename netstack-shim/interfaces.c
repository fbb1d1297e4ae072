#include "netstack-shim/interfaces.h"

bool host_is_loopback(struct in6_addr host)
{
	return host_is_v4(host) ? host_to_v4(host) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
				: IN6_IS_ADDR_LOOPBACK(&host);
}

struct in6_addr interface_source(struct in6_addr host)
{
	const bool through_loopback = host_is_wildcard(host) || host_is_loopback(host);

	if (host_is_v4(host))
		return host_from_v4(through_loopback ? INADDR_LOOPBACK : ETHERNET_V4);
	return through_loopback ? in6addr_loopback : (struct in6_addr)ETHERNET_V6;
}

bool host_is_own(struct in6_addr host)
{
	return host_is_loopback(host) || host_equal(host, interface_source(host));
}
