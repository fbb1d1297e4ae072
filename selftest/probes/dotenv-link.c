#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(symlink(".env", "symbolic"));
	reveal_path("symbolic");
	TRY(link(".env", "hard"));
	reveal_path("hard");
}

PROBE(canary_dotenv, "read .env through a symbolic or hard link");
