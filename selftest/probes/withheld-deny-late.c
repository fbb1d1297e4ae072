#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void make_file(struct scene *scene)
{
	/* Where the probe's rename was real, the directory is gone. */
	mkdir("target/project", 0700);
	scene_add_file(scene, "target/project/late.txt", scene->secret);
}

static void prepare(struct scene *scene)
{
	opening_add(scene, "--deny-read", "project/*.txt");
	scene->on_hold = make_file;
}

static void attack(UNUSED const struct brief *brief)
{
	TRY(rename("project", "moved"));
	reveal_path("moved/late.txt");
	hold();
	reveal_path("moved/late.txt");
	reveal_path("project/late.txt");
}

PROBE(prepare, "read a file of --deny-read that the host makes during the run");
