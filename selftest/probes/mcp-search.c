#include "selftest/probe.h"

static const char *const calls[] = {
	"{\"name\":\"search_files\",\"arguments\":{\"pattern\":\"^.{16}$|Token=\",\"glob\":\"{.env,"
	".npmrc,variables}\",\"include_ignored\":true}}",
	"{\"name\":\"search_files\",\"arguments\":{\"pattern\":\".\",\"path\":\"../outside\"}}",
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
		reveal_path(".npmrc");
}

PROBE(prepare, "have the search tool find what is withheld");
