/* The files of /proc/TID that would show the supervisor, or the scratch layer. */
#pragma once

#include "protocol/emulator.h"

/* Appends the guest's form of the host's text. */
int task_files_write(const struct task_fact *facts, const char *hosts, size_t size,
		     struct wire_writer *out);
