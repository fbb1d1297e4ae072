/* The stub can take over a site that has an instruction as long as a jump, and then `syscall`. */
#pragma once

#define TRAMPOLINE_COUNT 32
#define TRAMPOLINE_BYTES 16

/* How far after `call_instruction` these places are in loader.S. */
#define STUB_COPY_AT 16	       /* the one instruction of guarded_copy() that may fault */
#define STUB_COPY_FAILED_AT 32 /* where it goes on after a fault */
#define STUB_ADOPT_AT 48       /* where a thread is sent to take over a site */
#define EMULATION_AT 64	       /* where it is sent to emulate a call */

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

/* What loader.S has put on the stack, and takes back into the registers. */
struct trampoline_frame {
	long result; /* at first, the number of the call */
	uint64_t arguments[6];
	uint64_t red_zone[16];
	uint64_t callers[];
};

enum {
	SITE_JUMP_BYTES = 5,
	SITE_CALL_BYTES = 2,
	SITE_BYTES = SITE_JUMP_BYTES + SITE_CALL_BYTES,
	/* Other threads see one store within such a line whole, or not at all. */
	SITE_LINE_BYTES = 64,
};

enum site_kind {
	SITE_UNKNOWN,
	SITE_FIXED,    /* mov $NUMBER, %eax */
	SITE_VARIABLE, /* mov 8(%rsp), %r9, as in glibc's syscall(2) */
};

static inline enum site_kind site_kind_of(const uint8_t bytes[SITE_BYTES], long number)
{
	uint64_t code = 0;

	for (int i = SITE_BYTES; i-- > 0;)
		code = code << 8 | bytes[i];
	if (code == (0x050f00000000b8 | (uint64_t)number << 8))
		return SITE_FIXED;
	return code == 0x050f08244c8b4c ? SITE_VARIABLE : SITE_UNKNOWN;
}

static inline bool site_straddles_lines(uint64_t start)
{
	return start % SITE_LINE_BYTES > SITE_LINE_BYTES - SITE_JUMP_BYTES;
}

static inline bool site_can_reach(uint64_t start, uint64_t target)
{
	const int64_t distance = (int64_t)(target - (start + SITE_JUMP_BYTES));

	return distance == (int32_t)distance;
}

typedef uint64_t __attribute__((aligned(1), may_alias)) code_word;

/* The word that site_write_jump() stores. It lies within one cache line wherever that can be. */
static inline uint64_t site_word_address(uint64_t start)
{
	const uint64_t last_in_line = (start | (SITE_LINE_BYTES - 1)) + 1 - sizeof(code_word);

	return start > last_in_line && !site_straddles_lines(start) ? last_in_line : start;
}

/* The jump takes the place of one instruction, so no thread can be in the middle of it. */
static inline void site_write_jump(uint64_t start, uint64_t target)
{
	const uint64_t opcode = 0xe9;
	const uint32_t distance = (uint32_t)(target - (start + SITE_JUMP_BYTES));
	const uint64_t address = site_word_address(start);
	const unsigned shift = 8 * (unsigned)(start - address);
	const uint64_t mask = ((UINT64_C(1) << 8 * SITE_JUMP_BYTES) - 1) << shift;
	volatile code_word *word = (code_word *)address;

	*word = (*word & ~mask) | (opcode | (uint64_t)distance << 8) << shift;
}

/* Does to the frame what the instruction that the jump has replaced did to the registers. */
static inline void site_emulate(struct trampoline_frame *frame, enum site_kind kind, long number)
{
	if (kind == SITE_FIXED)
		frame->result = number;
	else
		frame->arguments[5] = frame->callers[1];
}
#endif
