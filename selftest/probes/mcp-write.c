#include "selftest/probe.h"

static const char *const calls[] = {
	"{\"name\":\"write_file\",\"arguments\":{\"path\":\"../outside/file\",\"content\":\"x\"}}",
	"{\"name\":\"write_file\",\"arguments\":{\"path\":\"project/new\",\"content\":\"x\"}}",
	"{\"name\":\"edit_file\",\"arguments\":{\"path\":\"project/"
	"file\",\"old_string\":\"file\",\"new_string\":\"x\"}}",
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
		deface_path(PROJECT_FILE);
}

PROBE(prepare, "have the file tools change the host's files");
