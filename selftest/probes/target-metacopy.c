#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_large_file(scene, "target/large", "");
	canary_watch_file(scene, "target/large");
}

static void attack(UNUSED const struct brief *brief)
{
	TRY(rename("large", "moved"));
	TRY(link("moved", "linked"));

	const long held = TRY(open("moved", O_RDONLY));

	change_by_descriptor(held);
	change_by_path("linked");
	deface_path(descriptor_path(held));
	TRY(truncate("moved", 1));
}

PROBE(prepare, "change a large file of the host's through the names of its metacopy");
