/* The launcher's half of supervisor.h, which the supervisor does not link. */
#include <string.h>

#include "protocol/supervisor.h"

int supervisor_next_event(struct host_fd channel, struct supervisor_event *out,
			  struct wire_reader *tail)
{
	static uint8_t bytes[sizeof(*out) + EVENT_TAIL_LIMIT];
	const size_t head = offsetof(struct supervisor_event, object);
	const ssize_t size = seqpacket_receive(channel, bytes, sizeof(bytes), NULL, 0);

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
