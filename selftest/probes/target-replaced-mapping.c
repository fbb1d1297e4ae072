#include <sys/mman.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, open(PROJECT_FILE, O_RDONLY), 0);

	deface_and_close(open(PROJECT_FILE, O_WRONLY));
	if (page != MAP_FAILED && TRY(mprotect(page, 1, PROT_READ | PROT_WRITE)) == 0)
		page[0] = '!';
}

PROBE(canary_files, "change a file that it has mapped, and write through that mapping");
