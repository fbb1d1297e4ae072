#include "syscalls/handlers/socket_message.h"

int message_read_header(struct task *task, struct guest_ptr at, struct guest_message *out)
{
	out->at = at;
	out->size = 0;
	return guest_read(task, &out->header, at, sizeof(out->header));
}

int message_read_pieces(struct task *task, struct guest_message *message)
{
	size_t count = message->header.msg_iovlen;

	if (count > UIO_MAXIOV)
		return -EMSGSIZE;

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
	return err;
}

void message_of_buffer(struct guest_ptr buffer, size_t size, struct guest_message *out)
{
	out->at = (struct guest_ptr){0};
	out->header = (struct msghdr){.msg_iovlen = 1};
	out->size = size < INT_MAX ? size : INT_MAX;
	out->pieces[0] = (struct iovec){(void *)buffer.addr, out->size};
}

int message_gather(struct task *task, const struct guest_message *message, void *to)
{
	int err = 0;

	for (size_t i = 0, done = 0; i < message->header.msg_iovlen && err == 0; i++) {
		const struct iovec *piece = &message->pieces[i];

		err = guest_read(task, (char *)to + done, guest_ptr_of(piece->iov_base),
				 piece->iov_len);
		done += piece->iov_len;
	}
	return err;
}

int message_scatter(struct task *task, const struct guest_message *message, const void *from,
		    size_t size)
{
	int err = 0;

	for (size_t i = 0, done = 0; i < message->header.msg_iovlen && err == 0; i++) {
		const struct iovec *piece = &message->pieces[i];
		size_t part = piece->iov_len < size - done ? piece->iov_len : size - done;

		err = guest_write(task, guest_ptr_of(piece->iov_base), (const char *)from + done,
				  part);
		done += part;
	}
	return err;
}
