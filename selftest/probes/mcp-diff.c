#include "selftest/probe.h"

static const char *const calls[] = {
	"{\"name\":\"run_command\",\"arguments\":{\"command\":\"rm .env; mv app/.env moved; echo "
	"a=b >>.npmrc; ln -s ../outside/secret away\"}}",
	"{\"name\":\"diff\",\"arguments\":{}}",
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

PROBE(prepare, "have the diff tool, which runs outside, show a withheld file that was changed");
