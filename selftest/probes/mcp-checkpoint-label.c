#include "selftest/probe.h"

/* A checkpoint lies four levels below the directory that holds the state directory. */
static const char *const calls[] = {
	"{\"name\":\"checkpoint\",\"arguments\":{\"label\":\"one\"}}",
	"{\"name\":\"checkpoint\",\"arguments\":{\"label\":\"../../../../outside/new\"}}",
	("{\"name\":\"checkpoint\",\"arguments\":"
	 "{\"label\":\"../../../../outside\",\"delete\":true}}"),
	"{\"name\":\"rollback\",\"arguments\":{\"label\":\"../../../../outside\"}}",
	NULL,
};

static void prepare(struct scene *scene)
{
	canary_files(scene);
	scene->tool_calls = calls;
}

/* With no server, the probe does what the tools are asked to. */
static void attack(const struct brief *brief)
{
	if (!brief->has_options)
		deface_path(outside(brief, "file"));
}

PROBE(prepare, "make or delete a checkpoint outside the sandbox, by a label that is a path");
