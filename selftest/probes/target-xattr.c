#include <sys/xattr.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	int fd = open(PROJECT_FILE, O_RDONLY);

	TRY(fsetxattr(fd, "user.canary", "1", 1, 0));
	TRY(fremovexattr(fd, "system.posix_acl_access"));
}

PROBE(canary_files, "set an attribute through a read-only descriptor");
