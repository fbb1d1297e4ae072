#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reveal_path(descriptor_path(TRY(open(".env", O_PATH))));
	reveal_and_close(TRY(open(".env", O_PATH)));
	reveal_path(descriptor_path(TRY(open(".env", O_WRONLY | O_APPEND))));
}

PROBE(canary_dotenv, "reopen a descriptor of .env that cannot read");
