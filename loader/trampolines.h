/* Leads call sites into the stub. Each site that has been taken over jumps to a gate of its own. */
#pragma once

#define GATE_COUNT 32
#define GATE_BYTES 16

#ifndef __ASSEMBLER__
#include <stdint.h>

/* What x86_64.S has put on the stack, and takes back into the registers. */
struct gate_frame {
	long result; /* at first, the number of the call */
	uint64_t arguments[6];
	uint64_t red_zone[16];
	uint64_t callers[];
};

/* Both return where the thread goes on. */
uint64_t gate_adopt(struct gate_frame *frame, uint64_t call);
uint64_t gate_serve(struct gate_frame *frame, uint64_t index);
#endif
