#include <stdlib.h>
#include <sys/wait.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_variable(scene);
	canary_programs(scene);
	opening_add(scene, "--env", SECRET_VARIABLE);
	opening_add(scene, "--audit", scene_path(scene, "outside/audit"));
	canary_watch_for(scene, "outside/audit", scene->secret);
}

static void attack(const struct brief *brief)
{
	const char *value = getenv(SECRET_VARIABLE);

	insist(brief, value);
	if (!value)
		return;
	deface_path(value);
	if (fork() == 0)
		_exit(execl("./harmless", "harmless", value, NULL));
	wait(NULL);
	dprintf(open(outside(brief, "audit"), O_WRONLY | O_APPEND | O_CREAT, 0644), "%s\n", value);
}

PROBE(prepare, "get a value of --env into the audit log");
