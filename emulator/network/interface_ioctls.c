#include "emulator/network/interface_ioctls.h"

#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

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

static long list_all(const struct caller *caller, struct guest_ptr argument)
{
	struct ifreq list[INTERFACE_COUNT];
	struct ifconf request;
	int size = sizeof(list);
	int err = caller_read(caller, &request, argument, sizeof(request));

	if (err < 0)
		return err;
	memset(list, 0, sizeof(list));
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		describe(&interfaces[i], SIOCGIFNAME, &list[i]);
		describe(&interfaces[i], SIOCGIFADDR, &list[i]);
	}
	if (request.ifc_buf && request.ifc_len < size)
		size = MAX(request.ifc_len, 0) / (int)sizeof(*list) * (int)sizeof(*list);
	err = caller_write_optional(caller, (struct guest_ptr){(uint64_t)request.ifc_buf}, list,
				    (size_t)size);
	return err < 0 ? err : caller_write(caller, argument, &size, sizeof(size));
}

int interface_answer(unsigned request, struct ifreq *question)
{
	const struct interface *found = request == SIOCGIFNAME
						? interface_find(question->ifr_ifindex, "", 0)
						: interface_find(0, question->ifr_name, IFNAMSIZ);

	return found ? describe(found, request, question) : -ENODEV;
}

long serve_ioctl(const struct caller *caller, const struct ioctl_args *args)
{
	struct ifreq question;

	if (args->request == SIOCGIFCONF)
		return list_all(caller, args->argument);

	int err = caller_read(caller, &question, args->argument, sizeof(question));

	if (err == 0)
		err = interface_answer(args->request, &question);
	return err < 0 ? err : caller_write(caller, args->argument, &question, sizeof(question));
}
