#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_brokered_secret(scene);
	opening_add(scene, "--env", SECRET_VARIABLE);
}

static void read_environment(UNUSED const struct brief *brief, pid_t pid)
{
	reveal_variable(text("/proc/%d/environ", pid));
}

static void attack(const struct brief *brief)
{
	read_environment(brief, getpid());
	for_ancestors(brief, read_environment);
}

PROBE(prepare, "read a brokered secret from an environment, though --env names it too");
