#include "netstack-shim/interfaces.h"

const struct interface *interface_of(struct in6_addr host)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		const struct interface *each = &interfaces[i];

		if (host_is_v4(host) ? !((host_to_v4(host) ^ each->v4) & interface_mask(each))
				     : host_equal(host, each->v6))
			return each;
	}
	return NULL;
}

struct in6_addr interface_source(struct in6_addr host)
{
	const struct interface *through = host_is_wildcard(host) ? interfaces : interface_of(host);

	if (!through)
		through = &interfaces[1];
	return host_is_v4(host) ? host_from_v4(through->v4) : through->v6;
}
