/* The ioctls that do not pass: what a socket has queued, and questions about the interfaces. */
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "protocol/emulator.h"
#include "syscalls/handlers/path.h"
#include "syscalls/handlers/socket.h"

static int ask_about_interfaces(unsigned request, const void *data, size_t size, char **answer)
{
	return (int)emulator_ask(
		(struct emulator_question){{EMULATOR_IOCTL, .value = request}, data, .size = size},
		answer);
}

static long list_interfaces(struct task *task, struct guest_ptr argument)
{
	scoped_free char *list = NULL;
	struct ifconf request;
	int err = guest_read(task, &request, argument, sizeof(request));
	int size = err < 0 ? err : ask_about_interfaces(SIOCGIFCONF, "", 0, &list);

	if (size < 0)
		return size;
	if (request.ifc_buf && request.ifc_len < size)
		size = MAX(request.ifc_len, 0) / (int)sizeof(struct ifreq) *
		       (int)sizeof(struct ifreq);
	err = guest_write_optional(task, (struct guest_ptr){(uint64_t)request.ifc_buf}, list,
				   (size_t)size);
	return err < 0 ? err : guest_write(task, argument, &size, sizeof(size));
}

static long describe_interface(struct task *task, unsigned request, struct guest_ptr argument)
{
	scoped_free char *answer = NULL;
	struct ifreq interface;
	ssize_t size = guest_read(task, &interface, argument, sizeof(interface));

	if (size == 0)
		size = ask_about_interfaces(request, &interface, sizeof(interface), &answer);
	return size < 0 ? size
			: guest_write(task, argument, answer, MIN((size_t)size, sizeof(interface)));
}

long sys_ioctl(struct task *task, const struct ioctl_args *args)
{
	if (args->request == FIONREAD || args->request == TIOCOUTQ) {
		int size = net_queued_bytes(net_caller_of(task), args->fd.nr,
					    args->request == TIOCOUTQ);

		return size < 0 ? size : guest_write(task, args->argument, &size, sizeof(size));
	}

	long type = descriptor_type(task, args->fd);

	if (type != S_IFSOCK)
		return type < 0 ? type : -ENOTTY;
	return args->request == SIOCGIFCONF
		       ? list_interfaces(task, args->argument)
		       : describe_interface(task, args->request, args->argument);
}
