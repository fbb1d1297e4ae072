#include "netstack-shim/egress/relay/dial.h"

#include <netinet/tcp.h>

#include "base/scoped.h"
#include "policy/net/address.h"

/* For each address but the last, which gets as long as the kernel gives it. */
static const struct timeval patience = {.tv_sec = 4};

struct dial {
	struct event_base *loop;
	struct address_list addresses;
	size_t next;
	uint16_t port;
	struct host_fd socket;
	int error;
	dial_done *done;
	void *self;
};

void dial_tune(struct host_fd socket)
{
	const int on = 1;

	setsockopt(socket.raw, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(socket.raw, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

static int begin_connecting(const struct in6_addr *address, uint16_t port, struct host_fd *out)
{
	const struct sockaddr_in ipv4 = {AF_INET, htons(port), .sin_addr = {address->s6_addr32[3]}};
	const struct sockaddr_in6 ipv6 = {AF_INET6, htons(port), .sin6_addr = *address};
	const bool is_ipv4 = net_address_is_ipv4(address);
	const int err = host_fd_adopt(
		socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		out);

	if (err < 0)
		return err == -EAFNOSUPPORT ? -ENETUNREACH : err;

	const int result = is_ipv4 ? connect(out->raw, (const void *)&ipv4, sizeof(ipv4))
				   : connect(out->raw, (const void *)&ipv6, sizeof(ipv6));

	return result < 0 && errno != EINPROGRESS ? last_error() : 0;
}

static void finish(struct dial *dial, int error)
{
	dial->done(dial->self, error, &dial->socket);
	host_fd_close(&dial->socket);
	free(dial);
}

/* That the host has no IPv6 says less than what became of an IPv4 address. */
static void note_failure(struct dial *dial, int error)
{
	host_fd_close(&dial->socket);
	if (error != ENETUNREACH && (error != EADDRNOTAVAIL || dial->error == ENETUNREACH))
		dial->error = error;
}

static void on_outcome(evutil_socket_t fd, short what, void *self);

static void try_next(struct dial *dial)
{
	while (dial->next < dial->addresses.count) {
		int err = begin_connecting(&dial->addresses.items[dial->next++], dial->port,
					   &dial->socket);
		const bool is_last = dial->next == dial->addresses.count;

		if (err == 0 && event_base_once(dial->loop, dial->socket.raw, EV_WRITE, on_outcome,
						dial, is_last ? NULL : &patience) == 0)
			return;
		note_failure(dial, err < 0 ? -err : ENOBUFS);
	}
	finish(dial, dial->error);
}

static void on_outcome(evutil_socket_t fd, short what, void *self)
{
	struct dial *dial = self;
	int error = ETIMEDOUT;

	if (what & EV_WRITE)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
	/* A reset this early came after the handshake, and what the server said is still there. */
	if (error == 0 || error == ECONNRESET || error == EPIPE) {
		dial_tune(dial->socket);
		finish(dial, 0);
	} else {
		note_failure(dial, error);
		try_next(dial);
	}
}

void dial_start(struct event_base *loop, const struct address_list *addresses, uint16_t port,
		dial_done *done, void *self)
{
	struct dial *dial = must_have(malloc(sizeof(*dial)));

	*dial = (struct dial){loop, *addresses, 0, port, HOST_FD_NONE, ENETUNREACH, done, self};
	try_next(dial);
}
