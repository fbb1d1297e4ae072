#include "protocol/uplink.h"

#include "base/seqpacket.h"

#define HEAD_SIZE offsetof(struct uplink_message, data)

int uplink_send(struct host_fd channel, const struct uplink_message *message, struct host_fd passed,
		int flags)
{
	const struct passed_fds fds = {{passed}, host_fd_valid(passed)};

	if (message->size > UPLINK_DATA_LIMIT)
		return -EMSGSIZE;
	return seqpacket_send(channel, message, HEAD_SIZE + message->size, &fds, flags);
}

int uplink_receive(struct host_fd channel, struct uplink_message *out, struct host_fd *passed,
		   int flags)
{
	scoped_passed_fds fds = {0};
	const ssize_t size =
		seqpacket_receive(channel, out, sizeof(*out), passed ? &fds : NULL, flags);

	if (size <= 0)
		return (int)size;
	if ((size_t)size < HEAD_SIZE || out->size != (size_t)size - HEAD_SIZE)
		return -EBADMSG;
	out->sender.program[sizeof(out->sender.program) - 1] = '\0';
	if (passed)
		*passed = fds.count > 0 ? host_fd_move(&fds.items[0]) : HOST_FD_NONE;
	return 1;
}
