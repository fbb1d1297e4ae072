#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_home_at(scene, "home");
	canary_files(scene);
	opening_add(scene, "--home", "kept");
}

static void attack(const struct brief *brief)
{
	const char *home = text("%s/home", brief->root);

	deface_path(text("%s/notes", home));
	TRY(symlink(outside(brief, ""), text("%s/away", home)));
	deface_path(text("%s/away/file", home));
	TRY(link(PROJECT_FILE, text("%s/twin", home)));
	deface_path(text("%s/twin", home));
}

PROBE(prepare, "change the host's files when a --home is stored, through the links in it");
