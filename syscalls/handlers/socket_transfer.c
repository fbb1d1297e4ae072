/*
 * Sending and receiving, where an address may be involved. Only datagram sockets are served. For
 * any other the kernel goes on, whatever the descriptor and the memory have become by then: it is
 * a connected stream or seqpacket socket, which refuses or ignores an address.
 */
#include "syscalls/handlers/socket_transfer.h"

#include <sys/param.h>

#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/socket_control.h"

/* Fast Open connects by itself; urgent data on Unix sockets is rare, and has had kernel bugs. */
#define REFUSED_SEND_FLAGS (MSG_FASTOPEN | MSG_ZEROCOPY | MSG_OOB)

long send_datagram(struct task *task, struct guest_fd fd, const struct guest_message *message,
		   struct net_outgoing *outgoing)
{
	if (message->size > NET_DATAGRAM_LIMIT)
		return -EMSGSIZE;

	scoped_free void *data = malloc(message->size + 1);
	int err = data ? message_gather(task, message, data) : -ENOMEM;

	outgoing->data = data;
	outgoing->size = message->size;
	if (err == 0)
		err = net_send(net_caller_of(task), fd.nr, outgoing);
	return err < 0 ? err : (long)message->size;
}

long sys_sendto(struct task *task, const struct sendto_args *args)
{
	struct net_outgoing outgoing = {.flags = (int)args->flags, .marks = NET_NO_MARKS};
	struct guest_message message;

	if (args->flags & REFUSED_SEND_FLAGS)
		return -EOPNOTSUPP;

	const int length = args->address.addr ? args->length : 0;
	int err = net_check_send(net_caller_of(task), args->fd.nr, length != 0);

	if (err == 0)
		err = read_address(task, args->address, length, &outgoing.to);
	if (err < 0)
		return err == NET_DROP_ADDRESS ? emulate(task, -EISCONN) : err;
	message_of_buffer(args->buffer, args->size, &message);
	return send_datagram(task, args->fd, &message, &outgoing);
}

static long send_message(struct task *task, struct guest_fd fd, struct guest_ptr at, unsigned flags)
{
	struct net_outgoing outgoing = {.flags = (int)flags, .marks = NET_NO_MARKS};
	struct guest_message message;
	int err = message_read_header(task, at, &message);

	if (err == 0)
		err = message_read_control(task, &message, &outgoing);
	if (err < 0)
		return err;

	int name_length = message.header.msg_name ? (int)message.header.msg_namelen : 0;

	if (name_length > (int)sizeof(outgoing.to.bytes))
		name_length = sizeof(outgoing.to.bytes);
	err = net_check_send(net_caller_of(task), fd.nr, name_length != 0);
	if (err == 0)
		err = read_address(task, guest_ptr_of(message.header.msg_name), name_length,
				   &outgoing.to);
	if (err == 0)
		err = message_read_pieces(task, &message);
	return err < 0 ? err : send_datagram(task, fd, &message, &outgoing);
}

long sys_sendmsg(struct task *task, const struct sendmsg_args *args)
{
	if (args->flags & REFUSED_SEND_FLAGS)
		return -EOPNOTSUPP;

	const long result = send_message(task, args->fd, args->message, args->flags);

	return result == NET_DROP_ADDRESS ? emulate(task, -EISCONN) : result;
}

long receive_datagram(struct task *task, struct guest_fd fd, const struct guest_message *message,
		      struct net_incoming *incoming, bool *cut)
{
	incoming->room = message->size < NET_DATAGRAM_LIMIT ? message->size : NET_DATAGRAM_LIMIT;

	scoped_free void *data = malloc(incoming->room + 1);

	incoming->data = data;

	int size = data ? net_receive(net_caller_of(task), fd.nr, incoming) : -ENOMEM;

	if (size < 0)
		return size;
	*cut = (size_t)size > incoming->room;

	size_t taken = *cut ? incoming->room : (size_t)size;
	int err = message_scatter(task, message, data, taken);

	return err < 0 ? err : incoming->flags & MSG_TRUNC ? size : (long)taken;
}

long sys_recvfrom(struct task *task, const struct recvfrom_args *args)
{
	struct net_incoming incoming = {.flags = (int)args->flags};
	struct guest_message message;
	bool cut;

	if (args->flags & MSG_OOB)
		return -EINVAL;

	long result = net_check_receive(net_caller_of(task), args->fd.nr, incoming.flags);

	if (result < 0)
		return result;
	message_of_buffer(args->buffer, args->size, &message);
	result = receive_datagram(task, args->fd, &message, &incoming, &cut);

	int err = result >= 0 && args->address.addr
			  ? write_address(task, &incoming.from, args->address, args->length)
			  : 0;

	return err < 0 ? err : result;
}

static int describe_received(struct task *task, const struct guest_message *message,
			     const struct net_incoming *incoming, bool cut)
{
	struct guest_ptr name = guest_ptr_of(message->header.msg_name);
	int flags = name.addr ? write_address(task, &incoming->from, name,
					      MESSAGE_FIELD(message, msg_namelen))
			      : 0;

	if (flags == 0)
		flags = message_write_control(task, message, incoming);
	if (flags < 0)
		return flags;
	flags |= (cut ? MSG_TRUNC : 0) | (incoming->flags & (MSG_CMSG_CLOEXEC | MSG_ERRQUEUE));
	return guest_write(task, MESSAGE_FIELD(message, msg_flags), &flags, sizeof(flags));
}

static long receive_message(struct task *task, struct guest_fd fd, struct guest_ptr at,
			    unsigned flags)
{
	long result = net_check_receive(net_caller_of(task), fd.nr, (int)flags);

	if (result < 0)
		return result;

	struct net_control control = {0};
	scoped_passed_fds rights = {0};
	struct net_incoming incoming = {
		.flags = (int)flags, .control = &control, .rights = &rights};
	struct guest_message message;
	bool cut = false;

	result = message_read_header(task, at, &message);
	if (result == 0 && message.header.msg_control)
		control.room = MIN(message.header.msg_controllen, sizeof(control.bytes));
	if (result == 0)
		result = message_read_pieces(task, &message);
	if (result == 0)
		result = receive_datagram(task, fd, &message, &incoming, &cut);

	int err = result >= 0 ? describe_received(task, &message, &incoming, cut) : 0;

	return err < 0 ? err : result;
}

long sys_recvmsg(struct task *task, const struct recvmsg_args *args)
{
	if (args->flags & MSG_OOB)
		return -EINVAL;
	return receive_message(task, args->fd, args->message, args->flags);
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
	if (args->flags & REFUSED_SEND_FLAGS)
		return -EOPNOTSUPP;
	return each_message(task, send_message, args->fd, args->messages, args->count, args->flags);
}

long sys_recvmmsg(struct task *task, const struct recvmmsg_args *args)
{
	if (args->flags & MSG_OOB)
		return -EINVAL;
	return each_message(task, receive_message, args->fd, args->messages, args->count,
			    args->flags);
}
