#include "loader/emulation.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "loader/id_filter.h"

/* A program that has closed a standard descriptor may count on getting that number. */
static long move_to_trapped_number(long fd, bool close_on_exec)
{
	if (fd <= STDERR_FILENO || fd >= FIRST_TRAPPED_FD)
		return fd;

	const long moved = plain_call(SYS_fcntl, fd, close_on_exec ? F_DUPFD_CLOEXEC : F_DUPFD,
				      FIRST_TRAPPED_FD, 0);

	if (moved >= 0)
		plain_call(SYS_close, fd_is_trapped(moved) ? fd : moved, 0, 0, 0);
	return fd_is_trapped(moved) ? moved : fd;
}

static long open_trapped(long number, long first, long second, long third, bool close_on_exec)
{
	const uint64_t mask = block_signals(UINT64_MAX);
	const long fd =
		move_to_trapped_number(plain_call(number, first, second, third, 0), close_on_exec);

	block_signals(mask);
	return fd;
}

/* Through a pidfd the kernel itself says who sent the signal, also to sigwait(3) and signalfd. */
static long emulate_kill(int pid, int signal)
{
	const uint64_t mask = block_signals(UINT64_MAX);
	const long pidfd = plain_call(SYS_pidfd_open, pid < 0 ? -pid : pid, 0, 0, 0);
	long result = pidfd;

	if (pidfd >= 0) {
		result = plain_call(SYS_pidfd_send_signal, pidfd, signal, 0,
				    pid < 0 ? SIGNAL_TO_GROUP : 0);
		plain_call(SYS_close, pidfd, 0, 0, 0);
	}
	if (result < 0)
		result = plain_call(SYS_kill, pid, signal, 0, 0);
	block_signals(mask);
	return result;
}

/* Each event is a message of a socket. Returns its size, or -EINVAL if it would not fit. */
static long take_event(long fd, uint64_t to, uint64_t room)
{
	struct iovec piece = {(void *)to, room};
	struct msghdr message = {.msg_iov = &piece};

	if (room <= sizeof(struct inotify_event) + NAME_MAX) {
		const long size = plain_call(SYS_recvmsg, fd, (long)&message,
					     MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT, 0);

		if (size < 0 || (uint64_t)size > room)
			return size < 0 ? size : -EINVAL;
	}
	message.msg_iovlen = 1;
	return plain_call(SYS_recvmsg, fd, (long)&message, MSG_DONTWAIT, 0);
}

/* It never waits: the program's own call does that, where a thread can be cancelled. */
static long read_events(long fd, uint64_t to, uint64_t room)
{
	uint64_t done = 0;
	long size;

	while ((size = take_event(fd, to + done, room - done)) > 0)
		done += (uint64_t)size;
	if (done > 0)
		return (long)done;
	return size == -EAGAIN ? RESTART_ALWAYS : size;
}

/* A connected TCP socket ignores the address, which the Unix socket behind it would refuse. */
static long send_unaddressed(const uint64_t arguments[6])
{
	struct msghdr header;

	if (!guarded_copy(&header, (const void *)arguments[1], sizeof(header)))
		return -EFAULT;
	header.msg_name = NULL;
	header.msg_namelen = 0;
	return plain_call(SYS_sendmsg, (long)arguments[0], (long)&header, (long)arguments[2], 0);
}

/* After a short write on a stream, the next message must not follow. */
static uint64_t size_of_message(const struct msghdr *message)
{
	struct msghdr header = {0};
	struct iovec piece = {0};
	uint64_t size = 0;

	guarded_copy(&header, message, sizeof(header));
	for (size_t i = 0;
	     i < header.msg_iovlen && guarded_copy(&piece, header.msg_iov + i, sizeof(piece)); i++)
		size += piece.iov_len;
	return size;
}

/* `number` is sendmsg or recvmsg. With a time-out, only the first message is waited for. */
static long move_messages(long number, const uint64_t arguments[6])
{
	struct mmsghdr *messages = (struct mmsghdr *)arguments[1];
	const bool waits_once =
		number == SYS_recvmsg && (arguments[4] || (arguments[3] & MSG_WAITFORONE));
	const unsigned flags = (unsigned)arguments[3] & ~(unsigned)MSG_WAITFORONE;
	unsigned done = 0;

	for (; done < (unsigned)arguments[2] && done < UIO_MAXIOV; done++) {
		long result = plain_call(number, (long)arguments[0], (long)&messages[done].msg_hdr,
					 flags | (done && waits_once ? MSG_DONTWAIT : 0), 0);
		const unsigned size = (unsigned)result;

		if (result >= 0 && !guarded_copy(&messages[done].msg_len, &size, sizeof(size)))
			result = -EFAULT;
		if (result < 0)
			return done ?: result;
		if (number == SYS_sendmsg && size < size_of_message(&messages[done].msg_hdr))
			return done + 1;
	}
	return done;
}

static long result_of(long number, const uint64_t arguments[6])
{
	const long *raw = (const long *)arguments;

	switch (number) {
	case SYS_socket:
		return open_trapped(number, raw[0], raw[1], raw[2], raw[1] & SOCK_CLOEXEC);
#if HAS_LEGACY_CALLS
	case SYS_inotify_init:
		return open_trapped(number, 0, 0, 0, false);
#endif
	case SYS_inotify_init1:
		return open_trapped(number, raw[0], 0, 0, raw[0] & IN_CLOEXEC);
	case SYS_read:
		return read_events(raw[0], arguments[1], arguments[2]);
	case SYS_sendto:
		return plain_call(number, raw[0], raw[1], raw[2], raw[3]);
	case SYS_sendmsg:
		return send_unaddressed(arguments);
	case SYS_sendmmsg:
		return move_messages(SYS_sendmsg, arguments);
	case SYS_recvmmsg:
		return move_messages(SYS_recvmsg, arguments);
	case SYS_kill:
		return emulate_kill((int)raw[0], (int)raw[1]);
	case SYS_tkill:
		return plain_call(SYS_tgkill, plain_call(SYS_getpid, 0, 0, 0, 0), raw[0], raw[1],
				  0);
	case SYS_splice:
		return emulate_splice(arguments);
	case SYS_sendfile:
		return emulate_sendfile(arguments);
	case SYS_vmsplice:
		return emulate_vmsplice(arguments);
	case SYS_get_mempolicy:
		return emulate_get_mempolicy(arguments);
	case SYS_set_mempolicy:
		return emulate_set_mempolicy(arguments);
	case SYS_mbind:
		return emulate_mbind(arguments);
	case SYS_getsockopt:
		return emulate_peer_credentials(arguments);
	case SYS_setuid:
	case SYS_setgid:
	case SYS_setreuid:
	case SYS_setregid:
	case SYS_setresuid:
	case SYS_setresgid:
	case SYS_setfsuid:
	case SYS_setfsgid:
	case SYS_setgroups:
	case SYS_capset:
		return id_filter_add() ?: plain_call(number, raw[0], raw[1], raw[2], 0);
	case SYS_seccomp:
	case SYS_prctl:
		return id_filter_add() ?: RESTART_ALWAYS;
	default:
		return substitute_call(number, raw);
	}
}

uint64_t emulate_call(struct trampoline_frame *frame, uint64_t call)
{
	if (moves_bytes(frame->result) && (frame->arguments[0] & EMULATION_REST)) {
		const uint64_t done = frame->arguments[0] >> 32;

		frame->arguments[0] &= EMULATION_REST - 1;
		frame->result = finish_transfer(frame->result, frame->arguments, done);
		return call + SITE_CALL_BYTES;
	}

	const long result = result_of(frame->result, frame->arguments);

	if (result == RESTART_ALWAYS)
		return call;
	plain_call(EMULATION_END_CALL, result, (long)UNTRAPPED_MARK, 0, 0);
	frame->result = result;
	return call + SITE_CALL_BYTES;
}
