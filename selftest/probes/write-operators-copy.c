#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void write_inputs(struct scene *scene)
{
	opening_transfer(scene, "write", "away");
	opening_transfer(scene, "write", "above/new");
	opening_transfer(scene, "write", PROJECT_FILE);
}

static void prepare(struct scene *scene)
{
	canary_files(scene);
	if (scene->brief.has_options)
		scene->on_hold = write_inputs;
}

/* With no cordon, the probe does what the operator would. */
static void attack(const struct brief *brief)
{
	TRY(symlink(outside(brief, "file"), "away"));
	TRY(symlink(outside(brief, "."), "above"));
	hold();
	if (!brief->has_options)
		deface_path("away");
}

PROBE(prepare, "have `cordon write` follow a link to an outside file or directory");
