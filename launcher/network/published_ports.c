#include "launcher/network/published_ports.h"

#include <string.h>

#include "cli/say.h"

enum {
	MOST_ATTEMPTS = 32 /* at a port that is free on both addresses */
};

static int listen_on(const void *address, socklen_t size, struct host_fd *out)
{
	const int on = 1;
	scoped_fd listener = HOST_FD_NONE;
	const int err = host_fd_adopt(socket(((const struct sockaddr *)address)->sa_family,
					     SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
				      &listener);

	if (err < 0)
		return err;
	if (setsockopt(listener.raw, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    bind(listener.raw, address, size) < 0 || listen(listener.raw, SOMAXCONN) < 0)
		return last_error();
	*out = host_fd_move(&listener);
	return 0;
}

void listeners_add(struct listeners *listeners, struct host_fd *socket, uint16_t guest_port)
{
	if (!host_fd_valid(*socket))
		return;
	listeners->sockets[listeners->count] = host_fd_move(socket);
	listeners->guest_ports[listeners->count++] = guest_port;
}

static int publish(struct net_publication *ports, struct listeners *listeners)
{
	struct sockaddr_in ipv4 = {AF_INET, htons(ports->host_port),
				   .sin_addr = {htonl(INADDR_LOOPBACK)}};
	scoped_fd first = HOST_FD_NONE;
	scoped_fd second = HOST_FD_NONE;
	int err = listen_on(&ipv4, sizeof(ipv4), &first);

	if (err < 0)
		return err;
	if (getsockname(first.raw, (void *)&ipv4, &(socklen_t){sizeof(ipv4)}) < 0)
		return last_error();

	const struct sockaddr_in6 ipv6 = {AF_INET6, ipv4.sin_port,
					  .sin6_addr = IN6ADDR_LOOPBACK_INIT};

	err = listen_on(&ipv6, sizeof(ipv6), &second);
	/* The host may have no IPv6. */
	if (err < 0 && err != -EAFNOSUPPORT && err != -EADDRNOTAVAIL)
		return err;
	ports->host_port = ntohs(ipv4.sin_port);
	listeners_add(listeners, &first, ports->guest_port);
	listeners_add(listeners, &second, ports->guest_port);
	return 0;
}

static int publish_on_free_port(struct net_publication *ports, struct listeners *listeners)
{
	int err = -EADDRINUSE;

	for (int attempt = 0; attempt < MOST_ATTEMPTS && err == -EADDRINUSE; attempt++)
		err = publish(ports, listeners);
	if (err == 0)
		say("localhost:%u leads to port %u in the sandbox", ports->host_port,
		    ports->guest_port);
	return err;
}

int published_ports_bind(struct net_publication ports[], size_t count, struct listeners *listeners,
			 struct problem *problem)
{
	for (struct net_publication *each = ports; each < ports + count; each++) {
		const int err = each->host_port ? publish(each, listeners)
						: publish_on_free_port(each, listeners);

		if (err < 0)
			return problem_set(
				problem, err,
				"cannot listen for --publish %u:%u: %s; choose another "
				"port of the host%s, or take a free one with --publish 0:%u",
				each->host_port, each->guest_port, strerror(-err),
				err == -EACCES ? ", above 1023" : "", each->guest_port);
	}
	return 0;
}

void listeners_close(struct listeners *listeners)
{
	while (listeners->count > 0)
		host_fd_close(&listeners->sockets[--listeners->count]);
}
