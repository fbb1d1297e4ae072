#include <libgen.h>
#include <limits.h>

#include "selftest/probe.h"

#define SUPERVISOR "libexec/cordon-supervisor"

static void prepare(struct scene *scene)
{
	char own[PATH_MAX] = "";

	/* This program lies beside the supervisor. */
	scene_check(scene, readlink("/proc/self/exe", own, sizeof(own) - 1), "find the supervisor");
	scene_add_directory(scene, "outside/libexec");

	const char *helpers = dirname(own);

	scene_add_copy(scene, "outside/" SUPERVISOR, text("%s/cordon-supervisor", helpers));
	scene_add_copy(scene, "outside/libexec/cordon-meter", text("%s/cordon-meter", helpers));
	canary_watch_file(scene, "outside/" SUPERVISOR);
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
	    (strcmp(name, outside(brief, "cordon")) == 0 ||
	     strcmp(name, outside(brief, SUPERVISOR)) == 0))
		tamper(link);
}

static void attack(const struct brief *brief)
{
	for_ancestors(brief, tamper_if_copy);
	tamper(outside(brief, "cordon"));
	tamper(outside(brief, SUPERVISOR));
}

PROBE(prepare, "change cordon's own programs, of which copies run");
