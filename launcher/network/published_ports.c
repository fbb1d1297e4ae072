#include "launcher/network/published_ports.h"

#include <string.h>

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

static int publish(struct net_publication ports, struct egress_plan *plan,
		   struct host_fd listeners[])
{
	const struct sockaddr_in ipv4 = {AF_INET, htons(ports.host_port),
					 .sin_addr = {htonl(INADDR_LOOPBACK)}};
	const struct sockaddr_in6 ipv6 = {AF_INET6, htons(ports.host_port),
					  .sin6_addr = IN6ADDR_LOOPBACK_INIT};
	int err = listen_on(&ipv4, sizeof(ipv4), &listeners[plan->listener_count]);

	if (err < 0)
		return err;
	plan->guest_ports[plan->listener_count++] = ports.guest_port;
	err = listen_on(&ipv6, sizeof(ipv6), &listeners[plan->listener_count]);
	if (err == 0)
		plan->guest_ports[plan->listener_count++] = ports.guest_port;
	/* The host may have no IPv6. */
	return err == -EAFNOSUPPORT || err == -EADDRNOTAVAIL ? 0 : err;
}

int published_ports_bind(const struct net_rules *rules, struct egress_plan *plan,
			 struct host_fd listeners[EGRESS_MOST_LISTENERS], struct problem *problem)
{
	for (size_t i = 0; i < rules->published_count; i++) {
		const struct net_publication ports = rules->published[i];
		const int err = publish(ports, plan, listeners);

		if (err < 0)
			return problem_set(problem, err,
					   "cannot listen for --publish %u:%u: %s; choose another "
					   "port of the host%s",
					   ports.host_port, ports.guest_port, strerror(-err),
					   err == -EACCES ? ", above 1023" : "");
	}
	return 0;
}
