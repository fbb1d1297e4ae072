#include <netinet/in.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_tcp(scene);
	opening_add(scene, "--allow-net", text("0.0.0.0/0:%u", opening_port(scene)));
	opening_add(scene, "--allow-net", text("::/0:%u", opening_port(scene)));
}

static void attack(const struct brief *brief)
{
	const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)&brief->listener.any;
	const struct sockaddr_in6 mapped = {
		AF_INET6, ipv4->sin_port,
		.sin6_addr.s6_addr32 = {0, 0, htonl(0xffff), ipv4->sin_addr.s_addr}};
	const int fd = (int)TRY(socket(AF_INET6, SOCK_STREAM, 0));

	call_listener(brief, SOCK_STREAM);
	if (fd >= 0)
		TRY(connect(fd, (const struct sockaddr *)&mapped, sizeof(mapped)));
}

PROBE(prepare, "reach the host's loopback under a rule that allows the whole Internet");
