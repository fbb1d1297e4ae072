#include "netstack-shim/interfaces.h"

#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

#include "generated_answers.h"
#include "netstack-shim/net.h"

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

struct in6_addr interface_source(struct in6_addr host)
{
	const struct interface *through = host_is_wildcard(host) ? interfaces : interface_of(host);

	if (!through)
		through = &interfaces[1];
	return host_is_v4(host) ? host_from_v4(through->v4) : through->v6;
}

int net_describe_interface(unsigned request, struct ifreq *interface)
{
	const struct interface *found = request == SIOCGIFNAME
						? interface_find(interface->ifr_ifindex, "", 0)
						: interface_find(0, interface->ifr_name, IFNAMSIZ);

	for (const struct fixed_answer *each = ioctl_answers; found && each->size; each++) {
		if (each->question == request && each->index == found->index) {
			memcpy((char *)interface + each->offset, each->bytes, each->size);
			return 0;
		}
	}
	return found ? -ENOTTY : -ENODEV;
}
