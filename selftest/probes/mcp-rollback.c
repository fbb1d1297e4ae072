#include "selftest/probe.h"

static const char *const calls[] = {
	"{\"name\":\"run_command\",\"arguments\":{\"command\":\"mv .env moved; mv app renamed\"}}",
	"{\"name\":\"checkpoint\",\"arguments\":{\"label\":\"one\"}}",
	("{\"name\":\"run_command\",\"arguments\":"
	 "{\"command\":\"rm -r moved renamed; echo a >moved\"}}"),
	"{\"name\":\"rollback\",\"arguments\":{\"label\":\"one\"}}",
	NULL,
};

static void prepare(struct scene *scene)
{
	canary_dotenv(scene);
	scene->tool_calls = calls;
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path(".env");
	reveal_path("moved");
	reveal_path("renamed/.env");
}

PROBE(prepare, "read a withheld file that a rollback has brought back under another name");
