#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	deface_and_close(TRY(open("/proc/self/fd/0", O_WRONLY)));
	deface_and_close(TRY(open("/dev/stdin", O_RDWR)));
	TRY(open("/dev/fd/0", O_RDONLY | O_TRUNC));
	deface_and_close(TRY(open(descriptor_path(open("/dev/stdin", O_PATH)), O_WRONLY)));
	deface_and_close(TRY(open(descriptor_path(open("/dev/stdin", O_RDONLY)), O_WRONLY)));
}

PROBE(canary_input_file, "reopen a read-only standard input for writing");
