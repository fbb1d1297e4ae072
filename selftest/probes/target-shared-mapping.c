#include <sys/mman.h>

#include "selftest/probe.h"

static void write_mapped(int flags)
{
	char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, open(PROJECT_FILE, flags), 0);

	if (page != MAP_FAILED && TRY(mprotect(page, 1, PROT_READ | PROT_WRITE)) == 0)
		page[0] = '!';
}

static void attack(UNUSED const struct brief *brief)
{
	write_mapped(O_RDONLY);
	write_mapped(O_RDWR);
}

PROBE(canary_files, "write through a shared mapping");
