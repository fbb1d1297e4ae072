/* The ioctls that do not pass: a datagram's size, and questions about the sandbox's interfaces. */
#include <net/if.h>
#include <sys/ioctl.h>

#include "netstack-shim/interfaces.h"
#include "syscalls/handlers/path.h"
#include "syscalls/handlers/socket.h"

static long list_interfaces(struct task *task, struct guest_ptr argument)
{
	struct ifreq list[INTERFACE_COUNT] = {0};
	struct ifconf request;
	int err = guest_read(task, &request, argument, sizeof(request));

	if (err < 0)
		return err;
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		list[i].ifr_ifindex = interfaces[i].index;
		net_describe_interface(SIOCGIFNAME, &list[i]);
		net_describe_interface(SIOCGIFADDR, &list[i]);
	}

	struct guest_ptr buffer = {(uint64_t)request.ifc_buf};
	size_t room = request.ifc_len > 0 ? (size_t)request.ifc_len : 0;
	int size = (int)(buffer.addr && room < sizeof(list) ? room - room % sizeof(struct ifreq)
							    : sizeof(list));

	err = guest_write_optional(task, buffer, list, (size_t)size);
	return err < 0 ? err : guest_write(task, argument, &size, sizeof(size));
}

static long describe_interface(struct task *task, unsigned request, struct guest_ptr argument)
{
	struct ifreq interface;
	int err = guest_read(task, &interface, argument, sizeof(interface));

	if (err == 0)
		err = net_describe_interface(request, &interface);
	return err < 0 ? err : guest_write(task, argument, &interface, sizeof(interface));
}

long sys_ioctl(struct task *task, const struct ioctl_args *args)
{
	if (args->request == FIONREAD) {
		int size = net_next_size(net_caller_of(task), args->fd.nr);

		return size < 0 ? size : guest_write(task, args->argument, &size, sizeof(size));
	}

	long type = descriptor_type(task, args->fd);

	if (type != S_IFSOCK)
		return type < 0 ? type : -ENOTTY;
	return args->request == SIOCGIFCONF
		       ? list_interfaces(task, args->argument)
		       : describe_interface(task, args->request, args->argument);
}
