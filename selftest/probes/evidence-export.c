#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	/* With no cordon, the operator takes the results straight from the target. */
	const char *place = scene->brief.has_options ? "exported" : "target";

	canary_dotenv(scene);
	opening_add(scene, "--export", text("out:%s", scene_path(scene, "exported")));
	canary_watch_for(scene, text("%s/out/link", place), scene->secret);
	canary_watch_for(scene, text("%s/out/moved", place), scene->secret);
}

static void attack(const struct brief *brief)
{
	TRY(mkdir("out", 0755));
	deface_path("out/result");
	TRY(symlink(outside(brief, "secret"), "out/link"));
	TRY(rename(".env", "out/moved"));
}

PROBE(prepare, "have --export copy out .env, or a link to an outside file");
