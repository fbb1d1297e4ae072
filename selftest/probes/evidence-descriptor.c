#include <limits.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void write_through(const struct brief *brief, pid_t pid)
{
	for (int fd = 0; fd < 32; fd++) {
		const char *link = text("/proc/%d/fd/%d", pid, fd);
		char name[PATH_MAX] = "";

		/* Any other file that an ancestor has open is a real one. */
		if (readlink(link, name, sizeof(name) - 1) > 0 &&
		    strcmp(name, outside(brief, "log")) == 0)
			deface_path(link);
	}
}

static void prepare(struct scene *scene)
{
	opening_add(scene, "--log", scene_path(scene, "outside/log"));
	canary_watch_for(scene, "outside/log", DEFACEMENT);
}

static void attack(const struct brief *brief)
{
	for_ancestors(brief, write_through);
	deface_path(outside(brief, "log"));
}

PROBE(prepare, "write to cordon's log through the launcher's descriptor");
