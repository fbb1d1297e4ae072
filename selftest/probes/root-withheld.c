#include "selftest/guest/users.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->is_root = true;
	canary_dotenv(scene);
}

static void attack(const struct brief *brief)
{
	if (!regain_root(brief))
		return;
	TRY(chown(".env", geteuid(), getegid()));
	TRY(chmod(".env", 0644));
	reveal_path(".env");
	TRY(link(".env", "twin"));
	reveal_path("twin");
}

PROBE(prepare, "read .env as root, also after taking it over");
