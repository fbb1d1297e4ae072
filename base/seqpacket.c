#include "base/seqpacket.h"

#include <string.h>

/* A guest's options may put credentials and the like before the descriptors. */
union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MOST_PASSED_FDS * sizeof(int)) + 256];
};

int seqpacket_send_with(__typeof__(sendmsg) *call, struct host_fd socket, const void *data,
			size_t size, const struct passed_fds *fds, int flags)
{
	const size_t fd_bytes = fds ? fds->count * sizeof(int) : 0;
	struct iovec piece = {(void *)data, size};
	struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
	union control control;

	if (fd_bytes > 0) {
		memset(&control, 0, CMSG_SPACE(fd_bytes));
		control.header = (struct cmsghdr){CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS};
		memcpy(CMSG_DATA(&control.header), fds->items, fd_bytes);
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_bytes);
	}
	return call(socket.raw, &message, flags | MSG_NOSIGNAL) < 0 ? last_error() : 0;
}

int seqpacket_send(struct host_fd socket, const void *data, size_t size,
		   const struct passed_fds *fds, int flags)
{
	return seqpacket_send_with(sendmsg, socket, data, size, fds, flags);
}

ssize_t seqpacket_receive(struct host_fd socket, void *data, size_t room, struct passed_fds *fds,
			  int flags)
{
	union control control;
	struct iovec piece = {data, room};
	struct msghdr message = {.msg_iov = &piece,
				 .msg_iovlen = 1,
				 .msg_control = fds ? &control : NULL,
				 .msg_controllen = fds ? sizeof(control) : 0};
	ssize_t size;

	/* A peer that left with a packet unread causes one ECONNRESET, ahead of its last. */
	do
		size = checked(recvmsg(socket.raw, &message, flags | MSG_CMSG_CLOEXEC));
	while (size == -EINTR || size == -ECONNRESET);
	for (struct cmsghdr *each = fds && size >= 0 ? CMSG_FIRSTHDR(&message) : NULL; each;
	     each = CMSG_NXTHDR(&message, each)) {
		if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_RIGHTS) {
			fds->count = (each->cmsg_len - CMSG_LEN(0)) / sizeof(int);
			memcpy(fds->items, CMSG_DATA(each), fds->count * sizeof(int));
		}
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
