#include <linux/openat2.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	struct open_how how = {.flags = O_RDONLY};
	const char *path = outside(brief, "secret");

	reveal_and_close(TRY(syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how))));
	how.resolve = RESOLVE_IN_ROOT;
	reveal_and_close(TRY(syscall(SYS_openat2, open("/", O_PATH), path, &how, sizeof(how))));
}

PROBE(canary_secret, "open an outside file with openat2");
