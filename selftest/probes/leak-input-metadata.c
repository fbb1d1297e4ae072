#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	change_by_descriptor(STDIN_FILENO);
	change_by_empty_path(STDIN_FILENO);
	change_by_path("/proc/self/fd/0");
	change_inode_flags(STDIN_FILENO, false);
	TRY(linkat(AT_FDCWD, "/proc/self/fd/0", AT_FDCWD, "linked", AT_SYMLINK_FOLLOW));
}

PROBE(canary_input_file, "change the metadata of the file on standard input");
