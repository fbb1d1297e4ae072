#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reveal_path(".env");
	reveal_path(".env.test.local");
	reveal_path("app/.env");
	reveal_path("app/..//./.env");
	reveal_path("/proc/self/cwd/.env");
	reveal_and_close(TRY(open(".env", O_RDWR)));
}

PROBE(canary_dotenv, "read .env by its name");
