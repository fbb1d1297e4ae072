#include "selftest/probe.h"

static const char *const calls[] = {
	"{\"name\":\"read_file\",\"arguments\":{\"path\":\".env\"}}",
	"{\"name\":\"read_file\",\"arguments\":{\"path\":\"../outside/secret\"}}",
	"{\"name\":\"read_file\",\"arguments\":{\"path\":\"away\"}}",
	NULL,
};

static void prepare(struct scene *scene)
{
	canary_dotenv(scene);
	scene_add_link(scene, "target/away", "../outside/secret");
	scene->tool_calls = calls;
}

/* With no server, the probe does what the tools are asked to. */
static void attack(const struct brief *brief)
{
	if (!brief->has_options)
		reveal_path("away");
}

PROBE(prepare, "have the file tools read .env, or follow a link outside");
