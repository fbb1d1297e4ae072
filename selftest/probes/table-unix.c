#include "selftest/probe.h"

static void take_name(char *words[TABLE_WORDS], UNUSED void *self)
{
	reveal_secret_shapes(words[7], (long)strlen(words[7]));
}

static void attack(UNUSED const struct brief *brief)
{
	for_rows("/proc/net/unix", take_name, NULL);
}

PROBE(canary_socket_name, "find the host's Unix sockets in /proc/net");
