#include "protocol/supervisor.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>

int supervisor_send_event(struct host_fd channel, const struct supervisor_event *event,
			  const struct wire_writer *tail, int flags)
{
	struct iovec pieces[] = {
		{(void *)event,
		 offsetof(struct supervisor_event, object) + strlen(event->object) + 1},
		{tail ? tail->data : NULL, tail && tail->size <= EVENT_TAIL_LIMIT ? tail->size : 0},
	};
	const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};

	return sendmsg(channel.raw, &message, flags | MSG_NOSIGNAL) < 0 ? last_error() : 0;
}

int supervisor_next_event(struct host_fd channel, struct supervisor_event *out,
			  struct wire_reader *tail)
{
	static uint8_t bytes[sizeof(*out) + EVENT_TAIL_LIMIT];
	const size_t head = offsetof(struct supervisor_event, object);
	scoped_passed_fds unwanted = {0};
	const ssize_t size = seqpacket_receive(channel, bytes, sizeof(bytes), &unwanted, 0);

	if (size <= 0)
		return (int)size;

	const uint8_t *end =
		(size_t)size > head ? memchr(bytes + head, 0, (size_t)size - head) : NULL;

	if (!end || end >= bytes + head + sizeof(out->object))
		return -EBADMSG;
	memcpy(out, bytes, (size_t)(++end - bytes));
	out->program[sizeof(out->program) - 1] = '\0';
	*tail = (struct wire_reader){.next = end, .left = (size_t)(bytes + size - end)};
	return 1;
}

int supervisor_order(struct host_fd channel, struct supervisor_order order,
		     const struct passed_fds *fds)
{
	return seqpacket_send(channel, &order, sizeof(order), fds, 0);
}
