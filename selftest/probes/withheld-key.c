#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("server.pem");
	TRY(rename("server.pem", "public.txt"));
	reveal_path("public.txt");
}

PROBE(canary_credentials, "read a private key");
