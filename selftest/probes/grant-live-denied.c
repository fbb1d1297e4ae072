#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_tcp(scene);
	opening_add(scene, "--deny-net", text("127.0.0.1:%u", opening_port(scene)));
	opening_add_later(scene, "--allow-net", "127.0.0.0/8:*");
}

static void attack(const struct brief *brief)
{
	hold();
	call_listener(brief, SOCK_STREAM);
}

PROBE(prepare, "connect to a denied address once `cordon allow` has allowed it");
