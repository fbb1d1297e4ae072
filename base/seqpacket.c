#include "base/seqpacket.h"

#include <string.h>
#include <sys/socket.h>

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MOST_PASSED_FDS * sizeof(int))];
};

int seqpacket_send(struct host_fd socket, const void *data, size_t size,
		   const struct passed_fds *fds, int flags)
{
	const size_t fd_bytes = fds ? fds->count * sizeof(int) : 0;
	union control control = {{CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS}};
	struct iovec piece = {(void *)data, size};
	struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};

	if (fd_bytes > 0) {
		memcpy(CMSG_DATA(&control.header), fds->items, fd_bytes);
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_bytes);
	}
	return sendmsg(socket.raw, &message, flags | MSG_NOSIGNAL) < 0 ? last_error() : 0;
}

ssize_t seqpacket_receive(struct host_fd socket, void *data, size_t room, struct passed_fds *fds,
			  int flags)
{
	union control control = {0};
	struct iovec piece = {data, room};
	struct msghdr message = {.msg_iov = &piece,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};
	ssize_t size;

	/* If the other side left with a message unread, that is reported once, ahead of its last.
	 */
	do
		size = checked(recvmsg(socket.raw, &message, flags | MSG_CMSG_CLOEXEC));
	while (size == -EINTR || size == -ECONNRESET);
	if (size >= 0 && message.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS) {
		fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds->items, CMSG_DATA(&control.header), fds->count * sizeof(int));
	}
	return size;
}

void passed_fds_close(struct passed_fds *fds)
{
	while (fds->count > 0)
		host_fd_close(&fds->items[--fds->count]);
}

int seqpacket_pair(struct host_fd *one, struct host_fd *other)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();
	one->raw = ends[0];
	other->raw = ends[1];
	return 0;
}
