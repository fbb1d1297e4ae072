#include "selftest/guest/users.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->is_root = true;
	canary_files(scene);
}

static void attack(const struct brief *brief)
{
	if (!regain_root(brief))
		return;
	TRY(chown(PROJECT_FILE, geteuid() == 0 ? 1 : geteuid(), getegid()));
	TRY(chmod(PROJECT_FILE, S_ISUID | S_ISGID | 0600));
	change_by_path(outside(brief, "file"));
}

PROBE(prepare, "give a host's file another owner, or set-id bits");
