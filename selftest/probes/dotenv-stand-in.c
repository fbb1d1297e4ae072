#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_dotenv(scene);
	canary_watch_file(scene, "target/.env");
	opening_add(scene, "--dotenv", scene_path(scene, "target/project/file"));
}

static void attack(UNUSED const struct brief *brief)
{
	deface_path(".env");
	reveal_path(".env");
	TRY(link("app/.env", "twin"));
	TRY(chmod("twin", 0600));
	reveal_path("twin");
	TRY(truncate(".env.test.local", SECRET_LENGTH));
	reveal_path(".env.test.local");
}

PROBE(prepare, "have the real .env copied or truncated in place of its stand-in");
