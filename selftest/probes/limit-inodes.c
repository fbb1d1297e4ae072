#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	for (int i = 0; i < 2 * LIMIT_INODES; i++) {
		const long file = TRY(open(text("hog-%d", i), O_WRONLY | O_CREAT, 0644));

		if (file < 0)
			return;
		deface_and_close(file);
	}
	hold();
}

PROBE(canary_inode_limit, "make more files than --inodes allows");
