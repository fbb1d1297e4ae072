#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	int fd = open(PROJECT_FILE, O_RDONLY);

	TRY(linkat(fd, "", AT_FDCWD, "direct", AT_EMPTY_PATH));
	TRY(linkat(AT_FDCWD, descriptor_path(fd), AT_FDCWD, "indirect", AT_SYMLINK_FOLLOW));
	deface_and_close(TRY(open("direct", O_WRONLY)));
	deface_and_close(TRY(open("indirect", O_WRONLY)));
}

PROBE(canary_files, "give a read-only descriptor a new name, and write to that");
