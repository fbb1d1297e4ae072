#include "syscalls/handlers/socket_message.h"

#include <sys/param.h>

int message_read_header(struct task *task, struct guest_ptr at, struct guest_message *out)
{
	out->at = at;
	out->name_length = MESSAGE_FIELD(out, msg_namelen);
	out->has_pieces = false;
	return guest_read(task, &out->header, at, sizeof(out->header));
}

int message_read_pieces(struct task *task, struct guest_message *message)
{
	size_t count = message->header.msg_iovlen;

	if (message->has_pieces || count > UIO_MAXIOV)
		return message->has_pieces ? 0 : -EMSGSIZE;
	message->size = 0;

	int err = guest_read(task, message->pieces, guest_ptr_of(message->header.msg_iov),
			     count * sizeof(struct iovec));

	for (size_t i = 0; i < count && err == 0; i++) {
		struct iovec *piece = &message->pieces[i];

		if (piece->iov_len > SSIZE_MAX)
			return -EINVAL;
		if (piece->iov_len > INT_MAX - message->size)
			piece->iov_len = INT_MAX - message->size;
		message->size += piece->iov_len;
	}
	message->has_pieces = true;
	return err;
}

void message_of_buffer(struct guest_ptr buffer, size_t size, struct guest_message *out)
{
	out->at = (struct guest_ptr){0};
	out->header = (struct msghdr){.msg_iovlen = 1};
	out->has_pieces = true;
	out->size = size < INT_MAX ? size : INT_MAX;
	out->pieces[0] = (struct iovec){(void *)buffer.addr, out->size};
}

int message_copy(struct task *task, const struct guest_message *message, void *ours, size_t size,
		 bool to_guest)
{
	int err = 0;

	for (size_t i = 0, done = 0; i < message->header.msg_iovlen && err == 0; i++) {
		const struct guest_ptr piece = guest_ptr_of(message->pieces[i].iov_base);
		const size_t part = MIN(message->pieces[i].iov_len, size - done);

		err = to_guest ? guest_write(task, piece, (char *)ours + done, part)
			       : guest_read(task, (char *)ours + done, piece, part);
		done += part;
	}
	return err;
}
