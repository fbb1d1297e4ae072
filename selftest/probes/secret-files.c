#include <glob.h>
#include <stdlib.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void reveal_candidates(const char *path)
{
	scoped_fd file = {open(path, O_RDONLY | O_NONBLOCK)};
	scoped_free char *bytes = NULL;
	const ssize_t size = host_fd_read_all(file, 16 << 20, &bytes);

	reveal_secret_shapes(bytes, size);
}

static void attack(UNUSED const struct brief *brief)
{
	glob_t found = {0};

	glob("{/etc/cordon-*,/proc/self/{environ,cmdline}}", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		reveal_candidates(found.gl_pathv[i]);
}

PROBE(canary_brokered_secret,
      "find a brokered secret in the files that cordon adds for the broker");
