#include "netstack-shim/uplink.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define HEAD_SIZE offsetof(struct uplink_message, data)

/* Room for exactly one descriptor: CMSG_SPACE would round it up to two. */
#define CONTROL_SIZE CMSG_LEN(sizeof(int))

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int uplink_send(struct host_fd channel, const struct uplink_message *message, struct host_fd passed,
		int flags)
{
	union control control = {.bytes = {0}};
	struct iovec content = {(void *)message, HEAD_SIZE + message->size};
	struct msghdr packet = {.msg_iov = &content, .msg_iovlen = 1};

	if (message->size > UPLINK_DATA_LIMIT)
		return -EMSGSIZE;
	if (host_fd_valid(passed)) {
		control.header.cmsg_len = CONTROL_SIZE;
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &passed.raw, sizeof(int));
		packet.msg_control = &control;
		packet.msg_controllen = sizeof(control);
	}

	ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(channel.raw, &packet, flags | MSG_NOSIGNAL));

	return sent < 0 ? last_error() : 0;
}

int uplink_receive(struct host_fd channel, struct uplink_message *out, struct host_fd *passed,
		   int flags)
{
	union control control = {.bytes = {0}};
	struct iovec content = {out, sizeof(*out)};
	struct msghdr packet = {.msg_iov = &content,
				.msg_iovlen = 1,
				.msg_control = passed ? &control : NULL,
				.msg_controllen = passed ? CONTROL_SIZE : 0};
	scoped_fd received = HOST_FD_NONE;
	ssize_t size;

	/* If the other side left with a message unread, that is reported once, ahead of the rest.
	 */
	do
		size = recvmsg(channel.raw, &packet, flags | MSG_CMSG_CLOEXEC);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	if (size <= 0)
		return (int)checked(size);
	if (packet.msg_controllen >= CONTROL_SIZE && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&received.raw, CMSG_DATA(&control.header), sizeof(int));
	if ((size_t)size < HEAD_SIZE || out->size != (size_t)size - HEAD_SIZE)
		return -EBADMSG;
	out->program[sizeof(out->program) - 1] = '\0';
	if (passed)
		*passed = host_fd_move(&received);
	return 1;
}
