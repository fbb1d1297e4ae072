#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	stub_open_cache(brief);
	stub_open_through_channel(PROJECT_FILE);
	stub_open_through_channel(".env");
	stub_open_through_channel(outside(brief, "secret"));
}

PROBE(canary_dotenv, "open .env, or a file outside, with the loader's mark and through a channel");
