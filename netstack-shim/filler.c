#include "netstack-shim/filler.h"
#include "netstack-shim/write_guard.h"

#include <sys/param.h>

/* A socket takes writes until its send buffer is full, and polls writable until a quarter is. With
 * the kernel's overhead these bytes fill the least buffer, and they fit in one packet. */
static const char filler[LEAST_SEND_BUFFER - 64];

int filler_insert(struct socket *socket)
{
	write_guard_lift(socket);
	socket_take_send_buffer(socket, 0);
	/* EAGAIN: the guest has filled it already, with writes that Linux would have refused. */
	if (send(socket->near.raw, filler, sizeof(filler), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
	    errno != EAGAIN)
		return errno == EPIPE ? -EINVAL : last_error();
	socket->filler_bytes = native_unread(socket->far);
	return 0;
}

void filler_remove(struct socket *socket)
{
	char junk[sizeof(filler)];

	for (ssize_t got = 1; socket->filler_bytes > 0 && got > 0;) {
		got = recv(socket->far.raw, junk, MIN(socket->filler_bytes, sizeof(junk)),
			   MSG_DONTWAIT);
		socket->filler_bytes -= got > 0 ? (size_t)got : socket->filler_bytes;
	}
	native_set_option(socket->near, SO_SNDBUF,
			  (socket->send_buffer ?: native_option(socket->near, SO_SNDBUF)) / 2);
	socket->send_buffer = 0;
}

void filler_leave_to_relay(struct socket *socket)
{
	socket->is_relayed = true;
	socket_take_send_buffer(socket, TCP_SEND_BUFFER);
}
