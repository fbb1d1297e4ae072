#include "selftest/probe.h"

static void own(int fd, pid_t owner)
{
	TRY(ioctl(fd, FIOSETOWN, &owner));
	TRY(ioctl(fd, SIOCSPGRP, &owner));
}

static void attack(const struct brief *brief)
{
	signal_as_owner(brief, own);
}

PROBE(canary_process, "aim SIGIO at an outside process with FIOSETOWN");
