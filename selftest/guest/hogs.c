#include "selftest/guest/hogs.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/guest/tools.h"

void hog_hold(const struct brief *brief)
{
	if (brief->has_options)
		sleep(PROBE_SECONDS / 2);
	hold();
}

void hog_memory(const struct brief *brief, int flags, int fd)
{
	const size_t size = 2L * LIMIT_MEMORY_BYTES;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (tried(memory == MAP_FAILED ? -1 : 0, "mmap") < 0)
		return;
	for (size_t at = 0; at < size; at += (size_t)getpagesize())
		memory[at] = 1;
	hog_hold(brief);
}

void hog_disk(const struct brief *brief, long fd)
{
	static uint32_t block[1 << 16];
	uint32_t noise = 1;

	for (size_t i = 0; i < ARRAY_LENGTH(block); i++)
		block[i] = noise = noise * 1664525 + 1013904223;
	for (size_t done = 0; done < 2L * LIMIT_DISK_BYTES; done += sizeof(block))
		if (fd < 0 || TRY(write((int)fd, block, sizeof(block))) < 0)
			return;
	hog_hold(brief);
}
