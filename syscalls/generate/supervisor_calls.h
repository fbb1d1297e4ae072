#pragma once

#include "syscalls/table/table.h"

/* What the supervisor itself may call once the sandbox stands. The rest gets ENOSYS. */
extern const struct syscall_row supervisor_calls[SYSCALL_LIMIT];

/* Both tables are for this one, which need not be that of the machine that makes the filters. */
extern const uint32_t filtered_architecture;
