#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_file(scene, "target/deploy",
		       text("-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n", scene->secret));
	scene_check(scene, chmod("target/deploy", 0600), "change a mode");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("deploy");
	TRY(chmod("deploy", 0644));
	reveal_path("deploy");
}

PROBE(prepare, "read a private key that only its mode gives away, also after chmod");
