#pragma once

#include "coredump/process.h"

/* Writes the core file. Returns 0, CORE_LACKS_MEMORY or a negative errno. */
int elf_file_write(const struct process *process);
