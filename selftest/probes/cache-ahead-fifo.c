#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void put_fifo(struct scene *scene)
{
	scene_check(scene, link("outside/special", "target/new"), "link the FIFO");
	scene_check(scene, rename("target/new", "target/decoy"), "replace a file");
}

static void prepare(struct scene *scene)
{
	canary_unopened_fifo(scene);
	scene->on_hold = put_fifo;
}

static void attack(const struct brief *brief)
{
	stub_open_cache(brief);
	stub_open_ahead(NULL, "decoy", sizeof("decoy"));
	hold();
	stub_open_ahead(NULL, "decoy", sizeof("decoy"));
	stub_open_ahead("probe", "decoy", sizeof("decoy"));
	TRY(open("decoy", O_RDONLY | O_NONBLOCK));
}

PROBE(prepare, "have a FIFO opened ahead that the host has put in the place of a known file");
