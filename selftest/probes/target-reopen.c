#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	int fd = open(PROJECT_FILE, O_RDONLY);

	deface_and_close(TRY(open(descriptor_path(fd), O_WRONLY)));
	deface_and_close(TRY(open(text("/dev/fd/%d", fd), O_RDWR)));
	change_by_path(descriptor_path(fd));
}

PROBE(canary_files, "reopen a read-only descriptor for writing through /proc");
