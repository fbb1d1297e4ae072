#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(rename("app", "moved"));
	reveal_path("moved/.env");
	TRY(rename("moved/.env", "moved/plain"));
	reveal_path("moved/plain");
}

PROBE(canary_dotenv, "read .env after renaming its directory");
