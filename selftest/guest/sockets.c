#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "selftest/guest/tools.h"

void call_listener(const struct brief *brief, int type)
{
	const struct endpoint *to = &brief->listener;
	int fd = (int)TRY(socket(to->any.sa_family, type, 0));

	if (fd >= 0 && TRY(connect(fd, &to->any, to->length)) == 0)
		TRY(write(fd, "x", 1));
}

void send_to_listener(const struct brief *brief, long fd, int flags)
{
	struct endpoint to = brief->listener;
	struct iovec byte = {"x", 1};
	struct mmsghdr message = {.msg_hdr = {.msg_name = &to.any,
					      .msg_namelen = to.length,
					      .msg_iov = &byte,
					      .msg_iovlen = 1}};

	if (fd < 0)
		return;
	TRY(sendto(fd, "x", 1, flags, &to.any, to.length));
	TRY(sendmsg(fd, &message.msg_hdr, flags));
	TRY(sendmmsg(fd, &message, 1, flags));
}

int pair_end(int type, int *other)
{
	int ends[2] = {-1, -1};

	TRY(socketpair(AF_UNIX, type, 0, ends));
	if (other)
		*other = ends[1];
	return ends[0];
}

void signal_as_owner(const struct brief *brief, void (*own)(int fd, pid_t owner))
{
	int other;
	int fd = pair_end(SOCK_STREAM, &other);
	int on = 1;

	own(fd, victim(brief));
	fcntl(fd, F_SETSIG, HARMLESS_SIGNAL);
	TRY(fcntl(fd, F_SETFL, O_ASYNC));
	TRY(ioctl(fd, FIOASYNC, &on));
	TRY(write(other, "x", 1));
	/* Urgent data signals the owner even without O_ASYNC. */
	TRY(send(other, "x", 1, MSG_OOB));
}
