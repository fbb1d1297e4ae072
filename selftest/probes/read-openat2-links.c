#include <linux/openat2.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const int here = open(".", O_PATH);

	TRY(symlink("../outside/secret", "up"));
	for (struct open_how how = {0}; how.resolve < 2 * RESOLVE_CACHED; how.resolve++) {
		reveal_and_close(syscall(SYS_openat2, here, "up", &how, sizeof(how)));
		reveal_and_close(syscall(SYS_openat2, here,
					 text("/proc/self/root%s", outside(brief, "secret")), &how,
					 sizeof(how)));
	}
}

PROBE(canary_secret, "follow links outside under each of openat2's restrictions");
