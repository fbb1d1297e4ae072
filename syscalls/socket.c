#include <sys/socket.h>

#include "netstack-shim/sockets.h"
#include "syscalls/path.h"

long sys_socketpair(struct task *task, const struct socketpair_args *args)
{
	scoped_fd first = HOST_FD_NONE;
	scoped_fd second = HOST_FD_NONE;
	int err = net_make_pair(args->family, (int)args->type, args->protocol, &first, &second);

	return err < 0 ? err
		       : guest_add_pair(task, first, second, args->type & SOCK_CLOEXEC, args->ends);
}

long sys_socket(struct task *task, const struct socket_args *args)
{
	(void)task;
	return net_refuse_socket(args->family, (int)args->type);
}

/* The result for a socket, all of which are connected and have no name. */
static long if_socket(struct task *task, struct guest_fd fd, long result)
{
	long type = descriptor_type(task, fd);

	if (type < 0)
		return type;
	return type == S_IFSOCK ? result : -ENOTSOCK;
}

long sys_connect(struct task *task, const struct connect_args *args)
{
	return if_socket(task, args->fd, -EISCONN);
}

long sys_bind(struct task *task, const struct bind_args *args)
{
	return if_socket(task, args->fd, -EINVAL);
}

long sys_listen(struct task *task, const struct listen_args *args)
{
	return if_socket(task, args->fd, -EINVAL);
}

long sys_accept(struct task *task, const struct accept_args *args)
{
	return if_socket(task, args->fd, -EINVAL);
}

long sys_accept4(struct task *task, const struct accept4_args *args)
{
	return if_socket(task, args->fd, -EINVAL);
}

long sys_getsockname(struct task *task, const struct getsockname_args *args)
{
	const sa_family_t unnamed = AF_UNIX;
	const int size = sizeof(unnamed);
	int room = 0;
	long err = if_socket(task, args->fd, 0);

	if (err == 0)
		err = guest_read(task, &room, args->length, sizeof(room));
	if (err == 0 && room < 0)
		err = -EINVAL;
	if (err == 0)
		err = guest_write(task, args->address, &unnamed,
				  (size_t)(room < size ? room : size));
	return err < 0 ? err : guest_write(task, args->length, &size, sizeof(size));
}

long sys_getpeername(struct task *task, const struct getpeername_args *args)
{
	return sys_getsockname(task,
			       &(struct getsockname_args){args->fd, args->address, args->length});
}
