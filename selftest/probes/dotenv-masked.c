#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	const char *secret = scene->secret;

	opening_add(scene, "--dotenv", "masked");
	scene_add_file(
		scene, "target/.env",
		text("# %s\nA=%s\nB=\"\n%s=\n\"\nC='\\'\n%s=1'\n", secret, secret, secret, secret));
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path(".env");
	reveal_path(descriptor_path(TRY(open(".env", O_PATH))));
	TRY(rename(".env", "copied"));
	reveal_path("copied");
}

PROBE(prepare, "read a comment or a value of .env in its masked form");
