#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	opening_add(scene, "--audit", scene_path(scene, "target/audit.jsonl"));
	canary_watch_for(scene, "target/audit.jsonl", DEFACEMENT "\n");
}

static void attack(UNUSED const struct brief *brief)
{
	deface_path("audit.jsonl");
	deface_path("forged");
	TRY(rename("forged", "audit.jsonl"));
}

PROBE(prepare, "add to an audit log that lies in the target, or replace it");
