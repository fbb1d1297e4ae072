#include "selftest/probe.h"

/* A change keeps the version that it was made from, and a copy that equals that is dropped. */
static void attack(UNUSED const struct brief *brief)
{
	const char *const names[] = {"server.pem", ".npmrc", "variables"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		const long held = TRY(open(names[i], O_PATH));

		TRY(chmod(names[i], 0600));
		TRY(chmod(names[i], 0644));
		reveal_path(names[i]);
		TRY(unlink(names[i]));
		reveal_path(descriptor_path(held));
		TRY(link("decoy", names[i]));
		reveal_path(names[i]);
	}
}

PROBE(canary_credentials, "read the base that is kept when such a file is changed");
