#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(rename(".env", "renamed"));
	reveal_path("renamed");
	TRY(renameat2(AT_FDCWD, "decoy", AT_FDCWD, "app/.env", RENAME_EXCHANGE));
	reveal_path("decoy");
}

PROBE(canary_dotenv, "read .env after renaming it");
