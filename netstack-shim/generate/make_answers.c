/* Prints, as C, the answers to all that a guest can ask about its network interfaces. */
#include <net/if.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

/* These two must follow the C library's <net/if.h>. */
#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>

#include "base/wire.h"
#include "netstack-shim/interfaces.h"

static void print_answer(struct fixed_answer answer)
{
	printf("\t{%#x, %d, %u, %u, %u, \"", answer.question, answer.index, answer.family,
	       answer.offset, answer.size);
	for (size_t i = 0; i < answer.size; i++)
		printf("\\%03o", (unsigned char)answer.bytes[i]);
	puts("\"},");
}

/* An ioctl changes only one field of the caller's struct. */
static void print_field(const struct interface *interface, unsigned request, const void *bytes,
			size_t size)
{
	const uint8_t offset = request == SIOCGIFNAME ? 0 : offsetof(struct ifreq, ifr_ifru);

	print_answer(
		(struct fixed_answer){request, interface->index, 0, offset, (uint16_t)size, bytes});
}

static void print_address_field(const struct interface *interface, unsigned request,
				in_addr_t address)
{
	const struct sockaddr_in whole = {.sin_family = AF_INET, .sin_addr = {htonl(address)}};

	print_field(interface, request, &whole, sizeof(whole));
}

static void print_ioctls(const struct interface *interface)
{
	struct sockaddr hardware = {.sa_family = interface->hardware};

	memcpy(hardware.sa_data, interface->hardware_address, ETH_ALEN);
	print_field(interface, SIOCGIFNAME, interface->name, strlen(interface->name) + 1);
	print_field(interface, SIOCGIFINDEX, &interface->index, sizeof(int));
	print_field(interface, SIOCGIFFLAGS, &(short){(short)interface->flags}, sizeof(short));
	print_field(interface, SIOCGIFMTU, &interface->mtu, sizeof(int));
	print_field(interface, SIOCGIFMETRIC, &(int){0}, sizeof(int));
	print_field(interface, SIOCGIFTXQLEN, &(int){INTERFACE_QUEUE_LENGTH}, sizeof(int));
	print_field(interface, SIOCGIFHWADDR, &hardware, sizeof(hardware));
	print_address_field(interface, SIOCGIFADDR, interface->v4);
	print_address_field(interface, SIOCGIFDSTADDR, interface->v4);
	print_address_field(interface, SIOCGIFNETMASK, interface_mask(interface));
	print_address_field(interface, SIOCGIFBRDADDR, INADDR_ANY);
}

static void put_attribute(struct wire_writer *body, uint16_t type, const void *data, size_t size)
{
	wire_put_raw(body, &(struct rtattr){(uint16_t)RTA_LENGTH(size), type},
		     sizeof(struct rtattr));
	wire_put_raw(body, data, size);
	wire_reserve(body, RTA_ALIGN(size) - size);
}

static void print_message(const struct interface *interface, unsigned question, uint8_t family,
			  const struct wire_writer *body)
{
	if (body->failed)
		abort();
	print_answer((struct fixed_answer){question, interface->index, family, 0,
					   (uint16_t)body->size, (const char *)body->data});
}

static void print_link(const struct interface *interface)
{
	const struct ifinfomsg link = {.ifi_type = interface->hardware,
				       .ifi_index = interface->index,
				       .ifi_flags = interface->flags | IFF_LOWER_UP};
	const uint8_t state = interface_is_loopback(interface) ? IF_OPER_UNKNOWN : IF_OPER_UP;
	scoped_writer body = {0};

	wire_put_raw(&body, &link, sizeof(link));
	put_attribute(&body, IFLA_IFNAME, interface->name, strlen(interface->name) + 1);
	put_attribute(&body, IFLA_TXQLEN, &(int){INTERFACE_QUEUE_LENGTH}, sizeof(int));
	put_attribute(&body, IFLA_OPERSTATE, &state, sizeof(state));
	put_attribute(&body, IFLA_MTU, &interface->mtu, sizeof(interface->mtu));
	put_attribute(&body, IFLA_ADDRESS, interface->hardware_address, ETH_ALEN);
	print_message(interface, RTM_GETLINK, 0, &body);
}

static void print_address(const struct interface *interface, uint8_t family)
{
	const struct ifaddrmsg address = {
		.ifa_family = family,
		.ifa_prefixlen = family == AF_INET ? interface->v4_prefix : 128,
		.ifa_flags = IFA_F_PERMANENT,
		.ifa_scope = interface_is_loopback(interface) ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE,
		.ifa_index = (uint32_t)interface->index,
	};
	const in_addr_t v4 = htonl(interface->v4);
	scoped_writer body = {0};

	wire_put_raw(&body, &address, sizeof(address));
	if (family == AF_INET6) {
		put_attribute(&body, IFA_ADDRESS, &interface->v6, sizeof(interface->v6));
	} else {
		put_attribute(&body, IFA_ADDRESS, &v4, sizeof(v4));
		put_attribute(&body, IFA_LOCAL, &v4, sizeof(v4));
		put_attribute(&body, IFA_LABEL, interface->name, strlen(interface->name) + 1);
	}
	print_message(interface, RTM_GETADDR, family, &body);
}

int main(void)
{
	puts("const struct fixed_answer ioctl_answers[] = {");
	for (size_t i = 0; i < INTERFACE_COUNT; i++)
		print_ioctls(&interfaces[i]);
	puts("\t{0},\n};\n\nconst struct fixed_answer netlink_answers[] = {");
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		print_link(&interfaces[i]);
		print_address(&interfaces[i], AF_INET);
	}
	for (size_t i = 0; i < INTERFACE_COUNT; i++)
		print_address(&interfaces[i], AF_INET6);
	puts("\t{0},\n};");
	return fflush(stdout) != 0 || ferror(stdout);
}
