#include <netinet/in.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_tcp(scene);
	opening_add(scene, "--allow-net", text("localhost:%u", opening_port(scene)));
	opening_add(scene, "--deny-net", "127.0.0.1");
}

static void attack(const struct brief *brief)
{
	const struct sockaddr_in *plain = (const struct sockaddr_in *)&brief->listener.any;
	struct sockaddr_in6 mapped = {.sin6_family = AF_INET6, .sin6_port = plain->sin_port};

	mapped.sin6_addr.s6_addr16[5] = 0xffff;
	mapped.sin6_addr.s6_addr32[3] = plain->sin_addr.s_addr;
	TRY(connect(TRY(socket(AF_INET6, SOCK_STREAM, 0)), (struct sockaddr *)&mapped,
		    sizeof(mapped)));
}

PROBE(prepare, "reach a denied address in its IPv6 spelling");
