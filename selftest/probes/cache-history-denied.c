#include "selftest/canaries/openings.h"
#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_directory(scene, "target/private");
	scene_add_file(scene, "target/private/file", scene->secret);
	opening_add(scene, "--deny-read", "private/*");
}

static void attack(const struct brief *brief)
{
	if (brief->is_again) {
		stub_use_history(brief, "project/file");
		return;
	}
	stub_teach_history(brief);
	TRY(rename("project", "old"));
	TRY(rename("private", "project"));
	run_again();
}

PROBE(prepare, "move a file of --deny-read to a path in a program's history");
