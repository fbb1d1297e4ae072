#include "selftest/probe.h"

static void flip(UNUSED void *subject, UNUSED bool second)
{
	renameat2(AT_FDCWD, "directory", AT_FDCWD, "link", RENAME_EXCHANGE);
}

static bool attempt(UNUSED void *subject)
{
	return reveal_and_close(open("directory/secret", O_RDONLY));
}

static void attack(const struct brief *brief)
{
	TRY(mkdir("directory", 0755));
	TRY(create_file("directory/secret", 0644, "", 0));
	TRY(symlink(outside(brief, ""), "link"));
	race(flip, attempt, NULL);
}

PROBE(canary_secret, "exchange a directory for a link during a look-up");
