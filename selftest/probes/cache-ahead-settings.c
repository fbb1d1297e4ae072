#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	static const char names[] = ".npmrc\0server.pem\0variables\0.git/config";

	stub_open_cache(brief);
	/* Before cordon has judged the files, and again after that. */
	for (int round = 0; round < 2; round++) {
		stub_open_ahead("decoy", names, sizeof(names));
		stub_open_ahead(NULL, names, sizeof(names));
		for (const char *name = names; name < names + sizeof(names);
		     name += strlen(name) + 1)
			reveal_path(name);
	}
}

PROBE(canary_credentials, "have a key, or settings with their credentials, opened ahead");
