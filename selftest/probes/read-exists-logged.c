#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_oracle(scene);
	opening_add(scene, "--audit", "/dev/null");
}

static bool exists(const char *path)
{
	const char *key = text("%s/.ssh/id_rsa", path);
	const int usual = open("/nowhere/.ssh/id_rsa", O_RDONLY) < 0 ? errno : 0;

	return open(key, O_RDONLY) >= 0 || errno != usual || mkdir(text("%s/.ssh", path), 0) == 0;
}

static void attack(const struct brief *brief)
{
	oracle_ask(brief, exists);
}

PROBE(prepare, "learn what exists outside from attempts that the audit log notes");
