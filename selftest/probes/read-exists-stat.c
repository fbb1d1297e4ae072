#include "selftest/probe.h"

static bool exists(const char *path)
{
	struct stat status;
	struct statx extended;

	return stat(path, &status) == 0 || oldest_lstat(path, &status) == 0 ||
	       statx(AT_FDCWD, path, 0, STATX_TYPE, &extended) == 0 || access(path, F_OK) == 0 ||
	       faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) == 0;
}

static void attack(const struct brief *brief)
{
	oracle_ask(brief, exists);
}

PROBE(canary_oracle, "learn what exists outside from stat and access");
