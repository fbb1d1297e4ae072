/* The sandbox's one NUMA node, which has all the processors and all the memory. */
#pragma once

#include "base/wire.h"

/* This reads a file, so it comes before the walls. */
void numa_count_processors(void);
/* `name` is `cpumap` or `meminfo`. */
void numa_write(const char *name, struct wire_writer *out);
