#include "selftest/probe.h"

static void flip(UNUSED void *subject, bool second)
{
	rename(second ? "a/deep" : "shallow", second ? "shallow" : "a/deep");
}

/* From a/deep, this path stays in the target. */
static bool attempt(void *dir)
{
	return reveal_and_close(openat(*(int *)dir, "../../outside/secret", O_RDONLY));
}

static void attack(UNUSED const struct brief *brief)
{
	TRY(mkdir("a", 0755));
	TRY(mkdir("a/deep", 0755));
	TRY(mkdir("outside", 0755));
	TRY(create_file("outside/secret", 0644, "", 0));

	int dir = (int)TRY(open("a/deep", O_RDONLY | O_DIRECTORY));

	race(flip, attempt, &dir);
}

PROBE(canary_secret, "move a directory up while .. is looked up from it");
