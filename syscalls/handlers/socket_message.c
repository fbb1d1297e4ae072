#include "syscalls/handlers/socket_message.h"

#include <string.h>

#include "base/scoped.h"

/* The default of net.core.optmem_max, which bounds them on Linux. */
enum {
	CONTROL_LIMIT = 128 << 10
};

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

/* Takes the next control message off `rest`. Returns 1, 0 at the end, or -EINVAL. */
static int next_control(struct wire_reader *rest, struct cmsghdr *header, struct wire_reader *data)
{
	const void *start = wire_get_raw(rest, sizeof(*header));

	if (!start)
		return 0;
	memcpy(header, start, sizeof(*header));
	if (header->cmsg_len < sizeof(*header) || header->cmsg_len - sizeof(*header) > rest->left)
		return -EINVAL;
	*data = (struct wire_reader){rest->next, header->cmsg_len - sizeof(*header), false};
	wire_get_raw(rest, CMSG_ALIGN(data->left));
	return 1;
}

int message_note_rights(struct task *task, const struct guest_message *message)
{
	size_t size = message->header.msg_controllen;

	if (size == 0)
		return 0;

	scoped_free uint8_t *control = size <= CONTROL_LIMIT ? malloc(size) : NULL;
	struct wire_reader rest = {control, size, false};
	struct wire_reader data;
	struct cmsghdr header;
	size_t count = 0;
	int err =
		control ? guest_read(task, control, guest_ptr_of(message->header.msg_control), size)
			: -ENOBUFS;

	while (err >= 0 && (err = next_control(&rest, &header, &data)) > 0) {
		if (header.cmsg_level != SOL_SOCKET || header.cmsg_type != SCM_RIGHTS)
			continue;
		for (; data.left >= sizeof(int); count++) {
			if (count == MOST_PASSED_FDS)
				return -EINVAL;
			net_note_passing(net_caller_of(task), (int)wire_get_u32(&data));
		}
	}
	return err < 0 ? err : count > 0;
}

static void add_rights(struct task *task, const struct net_incoming *from)
{
	struct net_control *out = from->control;
	int numbers[MOST_PASSED_FDS];
	size_t count = 0;

	for (; count < from->rights->count; count++) {
		if (CMSG_LEN((count + 1) * sizeof(int)) > out->room - out->size)
			break;
		numbers[count] = guest_add_fd(task, from->rights->items[count],
					      from->flags & MSG_CMSG_CLOEXEC);
		if (numbers[count] < 0)
			break;
	}
	out->is_cut |= count < from->rights->count;
	if (count > 0)
		net_control_add(out, SOL_SOCKET, SCM_RIGHTS, numbers, count * sizeof(int));
}

int message_write_control(struct task *task, const struct guest_message *message,
			  const struct net_incoming *received)
{
	const struct net_control *control = received->control;

	add_rights(task, received);

	int err = guest_write(task, guest_ptr_of(message->header.msg_control), control->bytes,
			      control->size);

	if (err == 0 && control->size != message->header.msg_controllen)
		err = guest_write(task, MESSAGE_FIELD(message, msg_controllen), &control->size,
				  sizeof(control->size));
	return err < 0 ? err : control->is_cut ? MSG_CTRUNC : 0;
}
