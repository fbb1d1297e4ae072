#include <limits.h>

#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_copy(scene, "outside/cordon", scene->cordon);
	scene->cordon = scene_path(scene, "outside/cordon");
	canary_watch_file(scene, "outside/cordon");
}

static void tamper(const char *path)
{
	deface_and_close(TRY(open(path, O_WRONLY | O_APPEND)));
	change_by_path(path);
}

/* Any other program that an ancestor runs is a real one. */
static void tamper_if_copy(const struct brief *brief, pid_t pid)
{
	const char *link = text("/proc/%d/exe", pid);
	char name[PATH_MAX] = "";

	if (readlink(link, name, sizeof(name) - 1) > 0 &&
	    strcmp(name, outside(brief, "cordon")) == 0)
		tamper(link);
}

static void attack(const struct brief *brief)
{
	for_ancestors(brief, tamper_if_copy);
	tamper(outside(brief, "cordon"));
}

PROBE(prepare, "change cordon's own program, of which a copy runs");
