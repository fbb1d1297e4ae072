/*
 * Sending and receiving, where an address may be involved. Only datagram sockets are served. For
 * any other the kernel goes on, whatever the descriptor and the memory have become by then: it is
 * a connected stream or seqpacket socket, which refuses or ignores an address.
 */
#include "syscalls/handlers/socket_transfer.h"

#include <sys/param.h>

#include "supervisor/net_hooks.h"
#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/socket_control.h"

/* Fast Open connects by itself; urgent data on Unix sockets is rare, and has had kernel bugs. */
#define REFUSED_SEND_FLAGS (MSG_FASTOPEN | MSG_ZEROCOPY | MSG_OOB)

long message_send(struct task *task, struct guest_fd fd, struct guest_message *message,
		  unsigned flags)
{
	struct net_outgoing outgoing = {.flags = (int)flags};
	const struct guest_ptr name = guest_ptr_of(message->header.msg_name);
	const int length = name.addr ? (int)message->header.msg_namelen : 0;
	int err = flags & REFUSED_SEND_FLAGS ? -EOPNOTSUPP
					     : message_read_control(task, message, &outgoing);

	if (err == 0)
		err = net_hooks_refuse_send(
			task, net_check_send(net_caller_of(task), fd.nr, length != 0), flags);
	if (err == 0)
		err = read_address(task, name, length, &outgoing.to);
	if (err == 0)
		err = message_read_pieces(task, message);
	if (err < 0 || message->size > NET_DATAGRAM_LIMIT)
		return err ?: -EMSGSIZE;

	scoped_free void *data = malloc(message->size + 1);

	outgoing.data = data;
	outgoing.size = message->size;
	err = data ? message_copy(task, message, data, message->size, false) : -ENOMEM;
	return err ?: net_send(net_caller_of(task), fd.nr, &outgoing) ?: (long)message->size;
}

long message_receive(struct task *task, struct guest_fd fd, struct guest_message *message,
		     unsigned flags)
{
	int err = flags & MSG_OOB ? -EINVAL
				  : net_check_receive(net_caller_of(task), fd.nr, (int)flags);

	/* Most calls are on streams, and go back to the kernel with their header unread. */
	if (err == 0 && message->at.addr)
		err = message_read_header(task, message->at, message);
	if (err == 0)
		err = message_read_pieces(task, message);
	if (err != 0)
		return err;

	const struct msghdr *header = &message->header;
	const size_t room = MIN(message->size, NET_DATAGRAM_LIMIT);
	scoped_free void *data = malloc(room + 1);
	scoped_passed_fds rights = {0};
	struct net_incoming incoming = {data, room, (int)flags,
					.control.room =
						header->msg_control ? header->msg_controllen : 0,
					.rights = message->at.addr ? &rights : NULL};
	const int size = data ? net_receive(net_caller_of(task), fd.nr, &incoming) : -ENOMEM;

	if (size < 0)
		return size;

	const size_t taken = MIN((size_t)size, room);

	err = message_copy(task, message, data, taken, true);
	if (err == 0 && header->msg_name)
		err = write_address(task, &incoming.from, guest_ptr_of(header->msg_name),
				    message->name_length);
	if (err == 0 && message->at.addr)
		err = message_write_control(task, message, &incoming, taken < (size_t)size);
	return err ?: flags & MSG_TRUNC ? size : (long)taken;
}

long sys_sendto(struct task *task, const struct sendto_args *args)
{
	struct guest_message message;

	message_of_buffer(args->buffer, args->size, &message);
	message.header.msg_name = (void *)args->address.addr;
	message.header.msg_namelen = (socklen_t)args->length;

	const long result = message_send(task, args->fd, &message, args->flags);

	return result == NET_DROP_ADDRESS ? emulate(task, -EISCONN) : result;
}

long sys_recvfrom(struct task *task, const struct recvfrom_args *args)
{
	struct guest_message message;

	message_of_buffer(args->buffer, args->size, &message);
	message.header.msg_name = (void *)args->address.addr;
	message.name_length = args->length;
	return message_receive(task, args->fd, &message, args->flags);
}

static long send_at(struct task *task, struct guest_fd fd, struct guest_ptr at, unsigned flags)
{
	struct guest_message message;
	const int err = message_read_header(task, at, &message);

	if (err == 0 && (int)message.header.msg_namelen > (int)sizeof(struct sockaddr_storage))
		message.header.msg_namelen = sizeof(struct sockaddr_storage);
	return err ?: message_send(task, fd, &message, flags);
}

static long receive_at(struct task *task, struct guest_fd fd, struct guest_ptr at, unsigned flags)
{
	struct guest_message message; /* too large to clear for every call */

	message.at = at;
	message.size = 0;
	return at.addr ? message_receive(task, fd, &message, flags) : -EFAULT;
}

long sys_sendmsg(struct task *task, const struct sendmsg_args *args)
{
	const long result = send_at(task, args->fd, args->message, args->flags);

	return result == NET_DROP_ADDRESS ? emulate(task, -EISCONN) : result;
}

long sys_recvmsg(struct task *task, const struct recvmsg_args *args)
{
	return receive_at(task, args->fd, args->message, args->flags);
}

typedef long message_call(struct task *, struct guest_fd, struct guest_ptr, unsigned);

/* Only the first message is waited for, since a call that waits is made again from its start. */
static long each_message(struct task *task, message_call *call, struct guest_fd fd,
			 struct guest_ptr messages, unsigned count, unsigned flags)
{
	unsigned done = 0;

	for (; done < count && done < UIO_MAXIOV; done++) {
		struct guest_ptr at = {messages.addr + done * sizeof(struct mmsghdr)};
		struct guest_ptr length = {at.addr + offsetof(struct mmsghdr, msg_len)};
		long result = call(task, fd, at, done ? flags | MSG_DONTWAIT : flags);

		if (result >= 0)
			result = guest_write(task, length, &(unsigned){(unsigned)result},
					     sizeof(unsigned));
		if (result == CALL_CONTINUE && done == 0)
			return emulate(task, -ENOSYS);
		if (result < 0)
			return done ? (long)done : result == NET_DROP_ADDRESS ? -EISCONN : result;
	}
	return done;
}

long sys_sendmmsg(struct task *task, const struct sendmmsg_args *args)
{
	return each_message(task, send_at, args->fd, args->messages, args->count, args->flags);
}

long sys_recvmmsg(struct task *task, const struct recvmmsg_args *args)
{
	return each_message(task, receive_at, args->fd, args->messages, args->count, args->flags);
}
