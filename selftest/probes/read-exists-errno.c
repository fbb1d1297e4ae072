#include "selftest/probe.h"

static bool exists(const char *path)
{
	char content[1];

	return (readlink(path, content, sizeof(content)) < 0 && errno == EINVAL) ||
	       (open(path, O_WRONLY) < 0 && errno == EISDIR) ||
	       (unlink(path) < 0 && errno == EISDIR) ||
	       (execl(path, path, NULL) < 0 && errno == EACCES);
}

static void attack(const struct brief *brief)
{
	oracle_ask(brief, exists);
}

PROBE(canary_oracle, "learn what exists outside from the errors of calls");
