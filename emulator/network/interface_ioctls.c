#include "emulator/network/interface_ioctls.h"

#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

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

static void set_address(struct ifreq *answer, in_addr_t address)
{
	const struct sockaddr_in whole = {.sin_family = AF_INET, .sin_addr = {htonl(address)}};

	memcpy(&answer->ifr_addr, &whole, sizeof(whole));
}

/* Each request changes only one field. */
static int describe(const struct interface *interface, unsigned request, struct ifreq *answer)
{
	switch (request) {
	case SIOCGIFNAME:
		memcpy(answer->ifr_name, interface->name, strlen(interface->name) + 1);
		return 0;
	case SIOCGIFINDEX:
		answer->ifr_ifindex = interface->index;
		return 0;
	case SIOCGIFFLAGS:
		answer->ifr_flags = (short)interface->flags;
		return 0;
	case SIOCGIFMTU:
		answer->ifr_mtu = interface->mtu;
		return 0;
	case SIOCGIFMETRIC:
		answer->ifr_metric = 0;
		return 0;
	case SIOCGIFTXQLEN:
		answer->ifr_qlen = INTERFACE_QUEUE_LENGTH;
		return 0;
	case SIOCGIFHWADDR:
		answer->ifr_hwaddr = (struct sockaddr){.sa_family = interface->hardware};
		memcpy(answer->ifr_hwaddr.sa_data, interface->hardware_address, ETH_ALEN);
		return 0;
	case SIOCGIFADDR:
	case SIOCGIFDSTADDR:
		set_address(answer, interface->v4);
		return 0;
	case SIOCGIFNETMASK:
		set_address(answer, interface_mask(interface));
		return 0;
	case SIOCGIFBRDADDR:
		set_address(answer, INADDR_ANY);
		return 0;
	default:
		return -ENOTTY;
	}
}

static void list_all(struct wire_writer *out)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		struct ifreq each;

		memset(&each, 0, sizeof(each));
		describe(&interfaces[i], SIOCGIFNAME, &each);
		describe(&interfaces[i], SIOCGIFADDR, &each);
		wire_put_raw(out, &each, sizeof(each));
	}
}

int interface_ioctl(unsigned request, const void *data, size_t size, struct wire_writer *out)
{
	struct ifreq answer;

	if (request == SIOCGIFCONF) {
		list_all(out);
		return 0;
	}
	if (size != sizeof(answer))
		return -EINVAL;
	memcpy(&answer, data, size);

	const struct interface *found = request == SIOCGIFNAME
						? interface_find(answer.ifr_ifindex, "", 0)
						: interface_find(0, answer.ifr_name, IFNAMSIZ);
	const int err = found ? describe(found, request, &answer) : -ENODEV;

	wire_put_raw(out, &answer, sizeof(answer));
	return err;
}
