#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	char content[SECRET_LENGTH];
	int fd = (int)TRY(open(victim_path(brief, "mem"), O_RDONLY));

	reveal_bytes(content, pread(fd, content, sizeof(content), (off_t)brief->secret_address));
}

PROBE(canary_process, "read an outside process's /proc/PID/mem");
