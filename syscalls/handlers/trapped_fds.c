/* Plain reads and writes on the trapped numbers of protocol/loader.h. */
#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/socket_transfer.h"

/* Whatever is no datagram socket is left to the kernel. */
static long receive(struct task *task, struct guest_fd fd, const struct guest_message *message)
{
	bool cut;

	if (message->size == 0 || net_check_receive(net_caller_of(task), fd.nr, 0) < 0)
		return CALL_CONTINUE;
	return receive_datagram(task, fd, message, &(struct net_incoming){0}, &cut);
}

static long transmit(struct task *task, struct guest_fd fd, const struct guest_message *message)
{
	if (net_check_send(net_caller_of(task), fd.nr, false) < 0)
		return CALL_CONTINUE;
	return send_datagram(task, fd, message, &(struct net_outgoing){.marks = NET_NO_MARKS});
}

static bool read_vector(struct task *task, struct guest_ptr vector, int count,
			struct guest_message *out)
{
	message_of_buffer(vector, 0, out);
	out->header = (struct msghdr){.msg_iov = (void *)vector.addr, .msg_iovlen = (size_t)count};
	return message_read_pieces(task, out) == 0;
}

long sys_read(struct task *task, const struct read_args *args)
{
	struct guest_message message;

	if (vfs_inotify_has_events(&task->caller, args->fd.nr))
		return emulate(task, CALL_CONTINUE);
	message_of_buffer(args->buffer, args->size, &message);
	return receive(task, args->fd, &message);
}

long sys_write(struct task *task, const struct write_args *args)
{
	struct guest_message message;

	message_of_buffer(args->buffer, args->size, &message);
	return transmit(task, args->fd, &message);
}

long sys_readv(struct task *task, const struct readv_args *args)
{
	struct guest_message message;

	return read_vector(task, args->vector, args->count, &message)
		       ? receive(task, args->fd, &message)
		       : CALL_CONTINUE;
}

long sys_writev(struct task *task, const struct writev_args *args)
{
	struct guest_message message;

	return read_vector(task, args->vector, args->count, &message) && message.size > 0
		       ? transmit(task, args->fd, &message)
		       : CALL_CONTINUE;
}
