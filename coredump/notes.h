/* The notes of a core file, as Linux writes them; see core(5) and elf(5). */
#pragma once

#include "coredump/threads.h"

void notes_write(const struct process *process, const struct threads *threads,
		 struct wire_writer *out);
