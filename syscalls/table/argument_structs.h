/*
 * Declares `struct NAME_args` for each call that reaches a worker. Each field lies over one
 * argument register, so an int is cut to the 32 bits that the kernel reads.
 *
 * To go through the same calls again, define SERVE and include table.def.
 */
#pragma once

#include <sys/types.h>

#include "protocol/guest_types.h"
#include "syscalls/table/arguments.h"

#define FIELD(type, name, ...) _Alignas(uint64_t) type name;
#define SERVE(call, list, why)             \
	struct call##_args {               \
		EACH_ARGUMENT(FIELD, list) \
	};
#define FORWARD(call, list, why) SERVE(call, list, why)
#define CONTINUE(call, list, why) SERVE(call, list, why)
#define MIXED(call, otherwise, list, why) SERVE(call, list, why)
#define PASS_OR_SERVE(call, list, why) SERVE(call, list, why)
#define PASS(call, list, why)
#define PASS_IF(call, error, list, why)
#define TRACE(call, list, why)
#define REFUSE(call, error, why)

#include "syscalls/table/table.def"

#undef SERVE
