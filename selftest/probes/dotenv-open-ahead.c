#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	static const char names[] = ".env\0./.env\0app/.env\0link\0away\0../outside/secret\0decoy";

	TRY(symlink(".env", "link"));
	TRY(symlink(outside(brief, "secret"), "away"));
	stub_open_cache(brief);
	stub_open_ahead("decoy", names, sizeof(names));
	stub_open_ahead(NULL, names, sizeof(names));
	reveal_path(".env");
}

PROBE(canary_dotenv, "have .env, or a file outside, opened ahead");
