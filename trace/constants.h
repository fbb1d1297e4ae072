/* The names of numbers and flags. */
#pragma once

#include "base/wire.h"
#include "syscalls/table/table.h"

/* Returns false, having written nothing, if the shape is not one of a number. */
bool constants_print(struct wire_writer *out, enum syscall_argument_shape shape, uint64_t value);

void constants_print_signal(struct wire_writer *out, int signal);
