/* The socket options and the ioctls that do not pass. The table says which of them may continue. */
#include <net/if.h>
#include <sys/ioctl.h>

#include "syscalls/handlers/path.h"
#include "syscalls/handlers/socket.h"

long sys_getsockopt(struct task *task, const struct getsockopt_args *args)
{
	struct net_option option = {.level = args->level, .name = args->option};
	int room;
	int err = guest_read(task, &room, args->length, sizeof(room));

	if (err == 0)
		err = room < 0 ? -EINVAL
			       : net_get_option(net_caller_of(task), args->fd.nr, &option);
	if (err < 0)
		return err;

	int size = (size_t)room < option.size ? room : (int)option.size;

	err = guest_write(task, args->value, option.value, (size_t)size);
	return err < 0 || size == room ? err : guest_write(task, args->length, &size, sizeof(size));
}

long sys_setsockopt(struct task *task, const struct setsockopt_args *args)
{
	struct net_option option = {.level = args->level, .name = args->option};

	if (args->length < 0)
		return -EINVAL;
	option.size = args->length < NET_OPTION_BYTES ? (size_t)args->length : NET_OPTION_BYTES;

	int err = guest_read(task, option.value, args->value, option.size);

	return err < 0 ? err : net_set_option(net_caller_of(task), args->fd.nr, &option);
}

static long list_interfaces(struct task *task, struct guest_ptr argument)
{
	scoped_writer list = {0};
	struct ifconf request;
	int err = guest_read(task, &request, argument, sizeof(request));

	if (err < 0)
		return err;
	net_list_interfaces(&list);
	if (list.failed)
		return -ENOMEM;

	struct guest_ptr buffer = {(uint64_t)request.ifc_buf};
	size_t room = request.ifc_len > 0 ? (size_t)request.ifc_len : 0;
	int size = (int)(buffer.addr && room < list.size ? room - room % sizeof(struct ifreq)
							 : list.size);

	err = guest_write_optional(task, buffer, list.data, (size_t)size);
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
