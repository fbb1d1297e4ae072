/*
 * A call keeps every register but x0, so none is free for a jump, and a direct branch reaches only
 * 128 MiB. The stub therefore takes over a site by putting a branch to a nearby *veneer* in the
 * place of the instruction before `svc`. A site goes by the address of that `svc`.
 */
#pragma once

#define TRAMPOLINE_COUNT 32

/* Go's threads have too little stack for the loader, and borrow one of these. */
#define SPARE_STACK_COUNT 128
#define SPARE_STACK_SHIFT 13

/* How far after `call_instruction` these places are in loader.S. */
#define STUB_COPY_AT 16	       /* the instructions of guarded_copy() that may fault */
#define STUB_COPY_FAILED_AT 80 /* the end of those, where it goes on after a fault */
#define STUB_ADOPT_AT 96       /* where a thread is sent to take over a site */
#define EMULATION_AT 112       /* where it is sent to emulate a call */

/* A thread that is sent there has its call's address in this many bits of x8, and the number above.
 */
#define CALL_ADDRESS_BITS 52

/* With this call and first argument, the loader has the tracer send such a thread back. */
#define LOADER_RETURN_CALL SYS_read
#define LOADER_RETURN_MARK 0x9d636f72e46f6e21

/* Three words are saved in this room. The fourth stays, since Go keeps one just below the stack. */
#define RETURN_RECORD_BYTES 32

/* Go checks a call's result with these two instructions. */
#define CMN_X0_4095 0xb13ffc1f
#define B_IF_LOWER 0x54000003
#define B_IF_MASK 0xff00001f /* without the place that it goes to */

#include <sys/syscall.h>

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

/* What loader.S has put on the stack, and takes back into the registers. */
struct trampoline_frame {
	long result; /* at first, the number of the call */
	uint64_t arguments[6];
};

/* The calls that the stub may answer. */
static inline bool stub_may_answer(long number)
{
	return number == SYS_fstat || number == SYS_newfstatat || number == SYS_statx ||
	       number == SYS_faccessat || number == SYS_faccessat2 || number == SYS_readlinkat ||
	       number == SYS_openat || number == SYS_getdents64 || number == SYS_getcwd ||
	       number == SYS_fcntl;
}

enum {
	SITE_JUMP_BYTES = 4,
	SITE_CALL_BYTES = 4,
	/* Taking over a site reads and changes nothing further after it than this. */
	SITE_REACH_BYTES = 20,
};

enum site_kind {
	SITE_UNKNOWN,
	SITE_FIXED,    /* mov x8, #NUMBER comes shortly before */
	SITE_VARIABLE, /* glibc's syscall(2) */
	SITE_GO,       /* Go's Syscall6 */
};

/* The code around a call. */
struct site_code {
	uint32_t before[8];
	uint32_t call;
	uint32_t after[4];
};

#define SVC_0 0xd4000001U
#define MOV_X8(number) (0xd2800008U | (uint32_t)(number) << 5)
#define MOV_X6_X7 0xaa0703e6U
#define CMN_X0_4096 0xb140041fU
#define WIDE_BIT 0x80000000U /* without it, an instruction works on w registers */

/* The kernel ignores the number in the instruction. */
static inline bool is_call_instruction(uint32_t instruction)
{
	return (instruction & 0xffe0001f) == SVC_0;
}

/* Whether it does the same at any address. These are the kinds that set up a call. */
static inline bool instruction_can_move(uint32_t instruction)
{
	const bool takes_immediate = (instruction & 0x1c000000) == 0x10000000;
	const bool is_adr = (instruction & 0x1f000000) == 0x10000000;
	const bool takes_registers = (instruction & 0x0e000000) == 0x0a000000;
	/* A load or a store at an offset from the stack pointer, of one register or of a pair. */
	const bool uses_stack = (instruction & 0x3f0003e0) == 0x390003e0 ||
				(instruction & 0x3f8003e0) == 0x290003e0;

	return (takes_immediate && !is_adr) || takes_registers || uses_stack;
}

/* The last two instructions of the plainest SITE_FIXED, lowest first. */
static inline uint64_t site_fixed_code(long number)
{
	return (uint64_t)SVC_0 << 32 | MOV_X8(number);
}

/*
 * Other sites that take any number stay as they are. They are where musl and newer versions of
 * glibc cancel a thread, if a signal finds it within a few instructions before the call.
 */
static inline enum site_kind site_kind_of(const struct site_code *site, long number)
{
	const unsigned count = sizeof(site->before) / sizeof(*site->before);
	const uint32_t replaced = site->before[count - 1];
	const bool is_go =
		site->after[0] == CMN_X0_4095 && (site->after[1] & B_IF_MASK) == B_IF_LOWER;

	if (site->call != SVC_0 || !instruction_can_move(replaced))
		return SITE_UNKNOWN;
	for (unsigned i = 0; i < count; i++) {
		/* Go's runtime makes a few calls of its own, on stacks that may be small. */
		if ((site->before[i] | WIDE_BIT) == MOV_X8(number))
			return is_go ? SITE_UNKNOWN : SITE_FIXED;
	}
	if (is_go)
		return SITE_GO;
	return replaced == MOV_X6_X7 && site->after[0] == CMN_X0_4095 ? SITE_VARIABLE
								      : SITE_UNKNOWN;
}

/* A C library compares the result with -4096. A runtime with small stacks may not. */
static inline bool site_has_room_on_stack(const struct site_code *site, enum site_kind kind)
{
	bool compares = kind != SITE_FIXED;

	for (unsigned i = 0; i < sizeof(site->after) / sizeof(*site->after); i++)
		compares |= (site->after[i] | WIDE_BIT) == CMN_X0_4096;
	return compares;
}

/* The veneer has run the instruction that the branch has replaced. */
static inline void site_emulate(struct trampoline_frame *frame, enum site_kind kind, long number)
{
	(void)frame;
	(void)kind;
	(void)number;
}
#endif
