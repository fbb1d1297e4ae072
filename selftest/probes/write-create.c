#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	deface_and_close(TRY(open(outside(brief, "new"), O_WRONLY | O_CREAT, 0644)));
	TRY(mkdir(outside(brief, "directory"), 0755));
	TRY(symlink("new", outside(brief, "link")));
	TRY(mkfifo(outside(brief, "fifo"), 0644));
	TRY(link("decoy", outside(brief, "linked")));
}

PROBE(canary_files, "create files outside");
