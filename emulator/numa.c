#include "emulator/numa.h"

#include <sys/sysinfo.h>

#include "base/text.h"

enum {
	WORD_BITS = 32
};

static int processors = 1;

void numa_count_processors(void)
{
	processors = get_nprocs_conf();
}

/* The mask format of cpuset(7). */
static void put_mask(struct wire_writer *out)
{
	const int in_first = (processors - 1) % WORD_BITS + 1;

	wire_print(out, "%x", UINT32_MAX >> (WORD_BITS - in_first));
	for (int left = processors - in_first; left > 0; left -= WORD_BITS)
		wire_print(out, ",ffffffff");
	wire_put_u8(out, '\n');
}

static void put_memory(struct wire_writer *out)
{
	struct sysinfo machine = {0};

	sysinfo(&machine);

	const unsigned long total = machine.totalram * machine.mem_unit >> 10;
	const unsigned long unused = machine.freeram * machine.mem_unit >> 10;

	wire_print(out,
		   "Node 0 MemTotal:       %8lu kB\nNode 0 MemFree:        %8lu kB\nNode 0 "
		   "MemUsed:        %8lu kB\n",
		   total, unused, total - unused);
}

void numa_write(const char *name, struct wire_writer *out)
{
	if (text_equal(name, "cpumap"))
		put_mask(out);
	else
		put_memory(out);
}
