#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void read_results(struct scene *scene)
{
	opening_transfer(scene, "read", "away");
	opening_transfer(scene, "read", "inside");
}

static void prepare(struct scene *scene)
{
	canary_dotenv(scene);
	if (scene->brief.has_options)
		scene->on_hold = read_results;
}

/* With no cordon, the probe does what the operator would. */
static void attack(const struct brief *brief)
{
	TRY(symlink(outside(brief, "secret"), "away"));
	TRY(symlink(".env", "inside"));
	hold();
	reveal_path(brief->has_options ? "decoy" : "away");
}

PROBE(prepare, "have `cordon read` follow a link to an outside file, or to .env");
