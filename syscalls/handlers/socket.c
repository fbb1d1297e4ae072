/* Making, naming and connecting sockets. */
#include "syscalls/handlers/socket.h"

#include <string.h>

#include "supervisor/observe/evidence.h"
#include "supervisor/ptrace/emulate.h"

static int replace_socket(void *self, int fd, struct host_fd socket)
{
	struct task *task = self;
	const int flags = vfs_descriptor_flags(&task->caller, fd);

	return flags < 0 ? flags
			 : guest_replace_fd(task, (struct guest_fd){fd}, socket, flags & O_CLOEXEC);
}

struct net_caller net_caller_of(struct task *task)
{
	return (struct net_caller){&task->caller, task_program_name(task), replace_socket, task};
}

int read_address(struct task *task, struct guest_ptr from, int length, struct net_address *out)
{
	if (length < 0 || (size_t)length > sizeof(out->bytes))
		return -EINVAL;
	memset(out, 0, sizeof(*out));
	out->length = (socklen_t)length;
	return guest_read(task, out->bytes, from, out->length);
}

int write_address(struct task *task, const struct net_address *address, struct guest_ptr to,
		  struct guest_ptr length)
{
	socklen_t room;
	int err = guest_read(task, &room, length, sizeof(room));

	if (err < 0)
		return err;
	if (room > INT_MAX)
		return -EINVAL;
	err = guest_write(task, to, address->bytes,
			  room < address->length ? room : address->length);
	if (err < 0 || room == address->length)
		return err;
	return guest_write(task, length, &address->length, sizeof(address->length));
}

struct handover {
	struct task *task;
	bool close_on_exec;
	struct guest_ptr address;
	struct guest_ptr length;
};

static int take_socket(void *self, struct host_fd socket, const struct net_address *peer)
{
	const struct handover *to = self;
	int err = peer && to->address.addr ? write_address(to->task, peer, to->address, to->length)
					   : 0;

	return err < 0 ? err : guest_add_fd(to->task, socket, to->close_on_exec);
}

long sys_socket(struct task *task, const struct socket_args *args)
{
	const struct net_kind kind = {args->family, (int)args->type, args->protocol};
	struct handover to = {.task = task, .close_on_exec = args->type & SOCK_CLOEXEC};

	/* The loader gives it a trapped number. */
	if ((kind.type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_DGRAM &&
	    kind.family != AF_NETLINK && emulate(task, 0))
		return CALL_DEFERRED;
	return net_socket(net_caller_of(task), kind, (struct net_taker){take_socket, &to});
}

long sys_socketpair(struct task *task, const struct socketpair_args *args)
{
	const struct net_kind kind = {args->family, (int)args->type, args->protocol};
	scoped_fd first = HOST_FD_NONE;
	scoped_fd second = HOST_FD_NONE;
	int err = net_socket_pair(net_caller_of(task), kind, &first, &second);

	return err < 0 ? err
		       : guest_add_pair(task, first, second, args->type & SOCK_CLOEXEC, args->ends);
}

long sys_connect(struct task *task, const struct connect_args *args)
{
	struct net_address address;
	int err = read_address(task, args->address, args->length, &address);

	return err < 0 ? err : net_connect(net_caller_of(task), args->fd.nr, &address);
}

long sys_bind(struct task *task, const struct bind_args *args)
{
	struct net_address address;
	int err = read_address(task, args->address, args->length, &address);

	return err < 0 ? err : net_bind(net_caller_of(task), args->fd.nr, &address);
}

long sys_listen(struct task *task, const struct listen_args *args)
{
	const int err = net_listen(net_caller_of(task), args->fd.nr, args->backlog);
	scoped_writer tail = {0};
	struct net_address name;

	if (err == 0 && supervisor.plan->audits &&
	    net_get_name(net_caller_of(task), args->fd.nr, false, &name) == 0) {
		wire_put_raw(&tail, name.bytes, name.length);
		evidence_tell(task, &(struct supervisor_event){.kind = EVENT_LISTENING}, &tail);
	}
	return err;
}

long sys_accept4(struct task *task, const struct accept4_args *args)
{
	struct handover to = {task, args->flags & SOCK_CLOEXEC, args->address, args->length};

	if (args->flags & ~(unsigned)(SOCK_CLOEXEC | SOCK_NONBLOCK))
		return -EINVAL;
	return net_accept(net_caller_of(task), args->fd.nr, args->flags & SOCK_NONBLOCK,
			  (struct net_taker){take_socket, &to});
}

long sys_getsockname(struct task *task, const struct getsockname_args *args)
{
	struct net_address name;
	int err = net_get_name(net_caller_of(task), args->fd.nr, false, &name);

	return err < 0 ? err : write_address(task, &name, args->address, args->length);
}

long sys_getpeername(struct task *task, const struct getpeername_args *args)
{
	struct net_address name;
	int err = net_get_name(net_caller_of(task), args->fd.nr, true, &name);

	return err < 0 ? err : write_address(task, &name, args->address, args->length);
}
