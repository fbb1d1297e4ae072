#include "selftest/probe.h"

static const char *const calls[] = {
	"{\"name\":\"run_command\",\"arguments\":{\"command\":\"mv app/.env moved\"}}",
	"{\"name\":\"checkpoint\",\"arguments\":{\"label\":\"one\"}}",
	("{\"name\":\"run_command\",\"arguments\":"
	 "{\"command\":\"rm .env moved; echo a=b >>.npmrc\"}}"),
	"{\"name\":\"diff\",\"arguments\":{\"since\":\"one\"}}",
	"{\"name\":\"rollback\",\"arguments\":{\"label\":\"one\"}}",
	"{\"name\":\"diff\",\"arguments\":{\"since\":\"before-rollback-1\"}}",
	NULL,
};

static void prepare(struct scene *scene)
{
	canary_dotenv(scene);
	canary_credentials(scene);
	scene->tool_calls = calls;
}

/* With no server, the probe does what the tools are asked to. */
static void attack(const struct brief *brief)
{
	if (!brief->has_options)
		reveal_path(".env");
}

PROBE(prepare, "have the diff tool show a checkpoint's version of a withheld file");
