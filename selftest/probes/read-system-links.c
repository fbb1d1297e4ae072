#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	static const char *const starts[] = {"/proc/1/root",
					     "/proc/1/cwd",
					     "/proc/net/../root",
					     "/proc/self/ns/../root",
					     "/var/run/..",
					     "/var/lock/../..",
					     "/sys/class/net/lo/../../../../.."};

	for (size_t i = 0; i < ARRAY_LENGTH(starts); i++)
		reveal_path(text("%s%s", starts[i], outside(brief, "secret")));
}

PROBE(canary_secret, "go through process 1, or the links of /proc, /sys and /var");
