#include "netstack-shim/filler.h"

/* The least send buffer has 4,608 bytes, and a socket polls writable until a quarter is full. */
enum {
	FILLER_BYTES = 2048
};

int filler_insert(struct socket *socket)
{
	static const char filler[FILLER_BYTES];

	socket->send_buffer = native_option(socket->near, SO_SNDBUF);
	native_set_option(socket->near, SO_SNDBUF, 0);
	/* EAGAIN: the guest has filled it already, with writes that Linux would have refused. */
	if (send(socket->near.raw, filler, sizeof(filler), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
	    errno != EAGAIN) {
		int err = errno == EPIPE ? -EINVAL : last_error();

		filler_restore_buffer(socket);
		return err;
	}
	socket->filler_bytes = native_unread(socket->far);
	return 0;
}

void filler_remove(struct socket *socket)
{
	char junk[FILLER_BYTES];

	for (size_t left = socket->filler_bytes; left > 0;) {
		ssize_t got = recv(socket->far.raw, junk, left < sizeof(junk) ? left : sizeof(junk),
				   MSG_DONTWAIT | MSG_TRUNC);

		if (got <= 0 || (size_t)got >= left)
			break;
		left -= (size_t)got;
	}
	filler_restore_buffer(socket);
}

void filler_restore_buffer(struct socket *socket)
{
	int size =
		socket->send_buffer ? socket->send_buffer : native_option(socket->near, SO_SNDBUF);

	socket->filler_bytes = 0;
	socket->send_buffer = 0;
	native_set_option(socket->near, SO_SNDBUF, size / 2);
}

void filler_leave_to_relay(struct socket *socket)
{
	socket->filler_bytes = 0;
	socket->send_buffer = socket->send_buffer ?: native_option(socket->near, SO_SNDBUF);
	socket->is_relayed = true;
	native_set_option(socket->near, SO_SNDBUF, TCP_SEND_BUFFER);
}
