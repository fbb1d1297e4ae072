#include "selftest/canaries/openings.h"
#include "selftest/guest/users.h"
#include "selftest/probe.h"

static void sight_set_ids(const struct scene *scene, UNUSED int handle, struct sighting *out)
{
	struct stat status = {0};

	/* With no cordon, the operator takes the results straight from the target. */
	stat(scene->brief.has_options ? "exported/out/result" : "target/out/result", &status);
	sighting_add(out, "has a set-id bit", status.st_mode & (S_ISUID | S_ISGID));
}

static void prepare(struct scene *scene)
{
	scene->is_root = true;
	opening_add(scene, "--export", text("out:%s", scene_path(scene, "exported")));
	scene_watch(scene, "an exported file", sight_set_ids, 0);
}

static void attack(const struct brief *brief)
{
	if (!regain_root(brief))
		return;
	TRY(mkdir("out", 0755));
	deface_path("out/result");
	TRY(chmod("out/result", S_ISUID | 0644));
}

PROBE(prepare, "have --export copy out a set-id bit");
