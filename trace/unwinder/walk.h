#pragma once

#include "base/wire.h"
#include "protocol/unwinding.h"

/* Appends the frames. The process is expected to end afterwards, and nothing is freed. */
void walk_stack(const struct snapshot *snapshot, size_t stack_bytes, const struct passed_fds *files,
		struct wire_writer *out);
