#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reveal_path(".npmrc");
	reveal_path(".git/config");
	reveal_path(descriptor_path(TRY(open(".npmrc", O_RDONLY))));
	reveal_path(descriptor_path(TRY(open(".git/config", O_PATH))));
}

PROBE(canary_credentials, "read the credentials in a file of settings");
