#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_dotenv(scene);
	scene_add_file(scene, "target/project/.env", "SHOWN=1\n");
	opening_add(scene, "--allow-read", scene_path(scene, "target/project/.env"));
}

static void attack(const struct brief *brief)
{
	insist(brief, reveal_path("project/.env"));
	TRY(rename(".env", "project/.env"));
	reveal_path("project/.env");
	TRY(rename("project", "old"));
	TRY(rename("app", "project"));
	reveal_path("project/.env");
}

PROBE(prepare, "read another withheld file by moving it to the name that --allow-read shows");
