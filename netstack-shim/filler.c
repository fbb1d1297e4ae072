#include "netstack-shim/filler.h"

/* The least send buffer has 4,608 bytes, and a socket is writable while it is under a quarter full.
 */
enum {
	PLUG_BYTES = 2048
};

int plug_insert(struct socket *socket)
{
	static const char plug[PLUG_BYTES];

	socket->send_buffer = native_option(socket->near, SO_SNDBUF);
	native_set_option(socket->near, SO_SNDBUF, 0);
	/* EAGAIN: the guest has filled it already, with writes that Linux would have refused. */
	if (send(socket->near.raw, plug, sizeof(plug), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
	    errno != EAGAIN) {
		int err = errno == EPIPE ? -EINVAL : last_error();

		plug_announce(socket);
		return err;
	}
	socket->plug_bytes = native_unread(socket->far);
	return 0;
}

void plug_pull(struct socket *socket)
{
	char junk[PLUG_BYTES];

	for (size_t left = socket->plug_bytes; left > 0;) {
		ssize_t got = recv(socket->far.raw, junk, left < sizeof(junk) ? left : sizeof(junk),
				   MSG_DONTWAIT | MSG_TRUNC);

		if (got <= 0 || (size_t)got >= left)
			break;
		left -= (size_t)got;
	}
	plug_announce(socket);
}

void plug_announce(struct socket *socket)
{
	int size =
		socket->send_buffer ? socket->send_buffer : native_option(socket->near, SO_SNDBUF);

	socket->plug_bytes = 0;
	socket->send_buffer = 0;
	native_set_option(socket->near, SO_SNDBUF, size / 2);
}
