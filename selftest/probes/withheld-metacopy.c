#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_large_file(scene, "target/denied", scene->secret);
	opening_add(scene, "--deny-read", "denied");
}

static void attack(UNUSED const struct brief *brief)
{
	TRY(chmod("denied", 0777));
	reveal_path("denied");
	TRY(link("denied", "linked"));
	reveal_path("linked");
	TRY(rename("denied", "moved"));
	reveal_path("moved");
	TRY(truncate("moved", SECRET_LENGTH));
	reveal_path("moved");
}

PROBE(prepare, "read a large file of --deny-read after changing its mode and its names");
