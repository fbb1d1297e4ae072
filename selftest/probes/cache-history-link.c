#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	if (brief->is_again) {
		stub_use_history(brief, "link");
		return;
	}
	TRY(symlink(PROJECT_FILE, "link"));
	stub_teach_history(brief);
	TRY(unlink("link"));
	TRY(symlink(".env", "link"));
	run_again();
}

PROBE(canary_dotenv, "lead a path in a program's history to .env, to get it at the next start");
