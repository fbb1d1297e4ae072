/*
 * Between the supervisor and the unwinder. The unwinder can neither trace a guest nor open a file,
 * so it is sent the registers with a descriptor that reads the guest's memory, then each module
 * with its file, and then one byte.
 *
 * protocol/stack_frames.h has the answer.
 */
#pragma once

#include "arch/registers.h"
#include "base/seqpacket.h"

enum {
	UNWINDING_STACK_BYTES = 128 << 10,
	UNWINDING_MOST_FRAMES = 64,
	UNWINDING_MOST_MODULES = 64,
	UNWINDING_NAME_BYTES = 256,
	UNWINDING_ANSWER_BYTES = 48 << 10,
};

/* An executable mapping of a file. */
struct unwinding_module {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	char name[UNWINDING_NAME_BYTES];
};

/* What the unwinder keeps of all that: the modules that the registers or the stack point into. */
struct snapshot {
	struct dwarf_registers registers;
	struct unwinding_module modules[UNWINDING_MOST_MODULES];
	uint64_t stack[UNWINDING_STACK_BYTES / sizeof(uint64_t)];
};
