#include "protocol/supervisor.h"

#include <string.h>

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
