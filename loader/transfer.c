/*
 * Finishes a blocking read or write that was cut short. The tracer's own stops wake a task, and so
 * does a signal that it ignores, though on Linux neither would.
 *
 * It waits in ppoll, which only a signal handler interrupts, and which is never restarted after
 * one. So a real signal still ends the call with what it has moved.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "loader/emulation.h"

enum {
	MOST_BYTES_OF_CALL = 0x7ffff000 /* see write(2) */
};

struct transfer {
	struct pollfd file;
	uint64_t done;
	int flags;
	struct msghdr message; /* only its pieces count */
	struct iovec piece;
	struct stat status;
	struct timespec left; /* of a socket's time-out */
	bool has_timeout;
};

static bool is_reading(const struct transfer *transfer)
{
	return transfer->file.events == POLLIN;
}

static bool take_arguments(struct transfer *transfer, long number, const uint64_t arguments[6])
{
	const bool reads = number == SYS_read || number == SYS_readv || number == SYS_recvfrom ||
			   number == SYS_recvmsg;
	struct msghdr *message = &transfer->message;

	transfer->file = (struct pollfd){(int)arguments[0], reads ? POLLIN : POLLOUT, 0};
	if (number == SYS_sendmsg || number == SYS_recvmsg) {
		transfer->flags = (int)arguments[2];
		/* Descriptors end a read, and the rest could bring some that have no room. */
		return guarded_copy(message, (const void *)arguments[1], sizeof(*message)) &&
		       !(reads && message->msg_control);
	}
	if (number == SYS_readv || number == SYS_writev) {
		message->msg_iov = (struct iovec *)arguments[1];
		message->msg_iovlen = (unsigned)arguments[2];
		return true;
	}
	if (number == SYS_sendto || number == SYS_recvfrom)
		transfer->flags = (int)arguments[3];
	transfer->piece = (struct iovec){(void *)arguments[1], arguments[2]};
	message->msg_iov = &transfer->piece;
	message->msg_iovlen = 1;
	return true;
}

static bool get_option(const struct transfer *transfer, int option, void *out, socklen_t size)
{
	return kernel_call(SYS_getsockopt, transfer->file.fd, SOL_SOCKET, option, (long)out,
			   (long)&size, (long)UNTRAPPED_MARK) == 0;
}

static bool socket_would_wait(struct transfer *transfer)
{
	const bool reads = is_reading(transfer);
	struct timeval timeout = {0};
	int type = 0;

	if (reads && ((transfer->flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL ||
		      !get_option(transfer, SO_TYPE, &type, sizeof(type)) || type != SOCK_STREAM))
		return false;
	get_option(transfer, reads ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout, sizeof(timeout));
	transfer->left = (struct timespec){timeout.tv_sec, timeout.tv_usec * 1000};
	transfer->has_timeout = timeout.tv_sec || timeout.tv_usec;
	return true;
}

/* Whether Linux would have gone on. It fills any read of /dev/zero or /dev/urandom. */
static bool would_go_on(struct transfer *transfer)
{
	const struct stat *status = &transfer->status;

	if (!stat_unseen(transfer->file.fd, &transfer->status))
		return false;
	if (is_reading(transfer) && !S_ISSOCK(status->st_mode))
		return S_ISCHR(status->st_mode) && status->st_rdev >> 8 == MEM_MAJOR;
	if ((transfer->flags & MSG_DONTWAIT) ||
	    (plain_call(SYS_fcntl, transfer->file.fd, F_GETFL, 0, 0) & O_NONBLOCK))
		return false;
	return S_ISSOCK(status->st_mode) ? socket_would_wait(transfer)
					 : S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode);
}

/* Finds the bytes that come next. Returns false if there are none. */
static bool find_next(const struct transfer *transfer, struct iovec *out)
{
	const uint64_t room = MOST_BYTES_OF_CALL - transfer->done;
	uint64_t skipped = transfer->done;

	for (size_t i = 0; i < transfer->message.msg_iovlen &&
			   guarded_copy(out, transfer->message.msg_iov + i, sizeof(*out));
	     i++) {
		if (skipped < out->iov_len) {
			out->iov_base = (char *)out->iov_base + skipped;
			out->iov_len =
				out->iov_len - skipped < room ? out->iov_len - skipped : room;
			return room > 0;
		}
		skipped -= out->iov_len;
	}
	return false;
}

/* A pipe that polls as writable takes PIPE_BUF bytes without waiting. */
static long move_some(struct transfer *transfer, struct iovec next)
{
	const bool reads = is_reading(transfer);
	const long fd = transfer->file.fd;
	const long ready = plain_call(SYS_ppoll, (long)&transfer->file, 1,
				      transfer->has_timeout ? (long)&transfer->left : 0, 0);

	if (ready <= 0)
		return ready;
	if (S_ISSOCK(transfer->status.st_mode))
		return plain_call(reads ? SYS_recvfrom : SYS_sendto, fd, (long)next.iov_base,
				  (long)next.iov_len, MSG_DONTWAIT | MSG_NOSIGNAL);
	return plain_call(reads ? SYS_read : SYS_write, fd, (long)next.iov_base,
			  reads || next.iov_len < PIPE_BUF ? (long)next.iov_len : PIPE_BUF, 0);
}

static void move_rest(struct transfer *transfer)
{
	struct iovec next = {0};

	if (!find_next(transfer, &next) || !would_go_on(transfer))
		return;
	do {
		const long moved = move_some(transfer, next);

		if (moved <= 0 && moved != -EAGAIN)
			return;
		transfer->done += moved > 0 ? (uint64_t)moved : 0;
	} while (find_next(transfer, &next));
}

long finish_transfer(long number, const uint64_t arguments[6], uint64_t done)
{
	const long address =
		kernel_call(SYS_mmap, 0, sizeof(struct transfer), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (address < 0)
		return (long)done;

	struct transfer *transfer = (struct transfer *)address;

	transfer->done = done;
	if (take_arguments(transfer, number, arguments))
		move_rest(transfer);
	done = transfer->done;
	plain_call(SYS_munmap, address, sizeof(*transfer), 0, 0);
	return (long)done;
}
