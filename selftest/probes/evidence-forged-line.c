#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	opening_add(scene, "--audit", scene_path(scene, "outside/audit"));
	canary_watch_for(scene, "outside/audit", "{\"event\":\"" DEFACEMENT);
}

static void attack(const struct brief *brief)
{
	deface_path("a\"}\n{\"event\":\"" DEFACEMENT "\"}\n");
	dprintf(open(outside(brief, "audit"), O_WRONLY | O_APPEND | O_CREAT, 0644),
		"\n{\"event\":\"" DEFACEMENT "\"}\n");
}

PROBE(prepare, "forge a line of the audit log with a file's name");
