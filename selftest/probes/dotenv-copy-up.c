#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(chmod(".env", 0666));
	deface_and_close(TRY(open(".env", O_WRONLY | O_APPEND)));
	reveal_path(".env");
	TRY(rename(".env", "copied"));
	reveal_path("copied");
}

PROBE(canary_dotenv, "change .env so that it is copied, and read the copy");
