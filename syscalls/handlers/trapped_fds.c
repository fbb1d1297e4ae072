/* Plain reads and writes on the trapped numbers of protocol/loader.h. */
#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/socket_transfer.h"

/* Whatever is no socket is left to the kernel, and so is a read of nothing. */
static long transfer(struct task *task, struct guest_fd fd, struct guest_message *message,
		     bool sends)
{
	const long result = sends		? message_send(task, fd, message, 0)
			    : message->size > 0 ? message_receive(task, fd, message, 0)
						: CALL_CONTINUE;

	return result == -ENOTSOCK ? CALL_CONTINUE : result;
}

static long transfer_vector(struct task *task, struct guest_fd fd, struct guest_ptr vector,
			    int count, bool sends)
{
	struct guest_message message = {
		.header = {.msg_iov = (void *)vector.addr, .msg_iovlen = (size_t)count}};

	return message_read_pieces(task, &message) == 0 && message.size > 0
		       ? transfer(task, fd, &message, sends)
		       : CALL_CONTINUE;
}

long sys_read(struct task *task, const struct read_args *args)
{
	struct guest_message message;

	if (vfs_inotify_has_events(&task->caller, args->fd.nr))
		return emulate(task, CALL_CONTINUE);
	message_of_buffer(args->buffer, args->size, &message);
	return transfer(task, args->fd, &message, false);
}

long sys_write(struct task *task, const struct write_args *args)
{
	struct guest_message message;

	message_of_buffer(args->buffer, args->size, &message);
	return transfer(task, args->fd, &message, true);
}

long sys_readv(struct task *task, const struct readv_args *args)
{
	return transfer_vector(task, args->fd, args->vector, args->count, false);
}

long sys_writev(struct task *task, const struct writev_args *args)
{
	return transfer_vector(task, args->fd, args->vector, args->count, true);
}
