/*
 * The stub takes over a site by putting a jump in the place of the instruction before `syscall`.
 * A site goes by the address of that `syscall`.
 */
#pragma once

#define TRAMPOLINE_COUNT 32
#define TRAMPOLINE_BYTES 16

/* Go's threads have too little stack for the stub, and borrow one of these. */
#define SPARE_STACK_COUNT 32
#define SPARE_STACK_SHIFT 13

/* `stub_calls` has a bit for each number below this. */
#define STUB_CALL_LIMIT 512

/* How far after `call_instruction` these places are in loader.S. */
#define STUB_COPY_AT 16	       /* the instruction of guarded_copy() that may fault */
#define STUB_COPY_FAILED_AT 32 /* the end of its code, where it goes on after a fault */
#define STUB_ADOPT_AT 48       /* where a thread is sent to take over a site */
#define EMULATION_AT 64	       /* where it is sent to emulate a call */

#ifndef __ASSEMBLER__
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/* What loader.S has put on the stack, and takes back into the registers. */
struct trampoline_frame {
	long result; /* at first, the number of the call */
	uint64_t arguments[6];
	uint64_t red_zone[16];
	uint64_t callers[];
};

/* The calls that the stub may answer, as one word of a set of bits. */
#define STUB_BIT(call, word) (SYS_##call / 64 == (word) ? UINT64_C(1) << SYS_##call % 64 : 0)
#define STUB_CALLS_IN(word)                                                                  \
	(STUB_BIT(stat, word) | STUB_BIT(lstat, word) | STUB_BIT(fstat, word) |              \
	 STUB_BIT(newfstatat, word) | STUB_BIT(statx, word) | STUB_BIT(access, word) |       \
	 STUB_BIT(faccessat, word) | STUB_BIT(faccessat2, word) | STUB_BIT(readlink, word) | \
	 STUB_BIT(readlinkat, word) | STUB_BIT(open, word) | STUB_BIT(openat, word) |        \
	 STUB_BIT(getdents64, word) | STUB_BIT(getcwd, word) | STUB_BIT(fcntl, word))

static inline bool stub_may_answer(long number)
{
	return number >= 0 && (STUB_CALLS_IN(number / 64) >> number % 64 & 1);
}

enum {
	SITE_JUMP_BYTES = 5,
	SITE_CALL_BYTES = 2,
	/* Other threads see one store within such a line whole, or not at all. */
	SITE_LINE_BYTES = 64,
	/* Taking over a site changes nothing further after it than this. */
	SITE_REACH_BYTES = 144,
};

enum site_kind {
	SITE_UNKNOWN,
	SITE_FIXED,    /* mov $NUMBER, %eax */
	SITE_VARIABLE, /* mov 8(%rsp), %r9, as in glibc's syscall(2) */
	SITE_CWD,      /* mov $AT_FDCWD, %edi, as in glibc's own use of open(2) */
	SITE_GO,       /* mov %rbx, %rdi, as in Go's Syscall6 */
};

/* The code around a call. */
struct site_code {
	uint8_t before[SITE_JUMP_BYTES];
	uint8_t call[SITE_CALL_BYTES];
	uint8_t after[6];
};

static inline uint64_t site_number_in(const uint8_t *bytes, int size)
{
	uint64_t number = 0;

	while (size-- > 0)
		number = number << 8 | bytes[size];
	return number;
}

/* The first bytes of a SITE_FIXED, lowest first. */
static inline uint64_t site_fixed_code(long number)
{
	return 0x050f00000000b8 | (uint64_t)number << 8;
}

static inline enum site_kind site_kind_of(const struct site_code *site, long number)
{
	const uint64_t code = site_number_in(site->before, SITE_JUMP_BYTES) |
			      site_number_in(site->call, SITE_CALL_BYTES) << 8 * SITE_JUMP_BYTES;

	if (code == site_fixed_code(number))
		return SITE_FIXED;
	if (code == 0x050fffffff9cbf)
		return SITE_CWD;
	if (code >> 16 == 0x050fdf8948 && site_number_in(site->after, 6) == 0xfffff0013d48)
		return SITE_GO;
	return code == 0x050f08244c8b4c ? SITE_VARIABLE : SITE_UNKNOWN;
}

/* A C library compares the result with -4096. Go's runtime, with its small stacks, does not. */
static inline bool site_has_room_on_stack(const struct site_code *site, enum site_kind kind)
{
	return (kind != SITE_FIXED && kind != SITE_CWD) ||
	       site_number_in(site->after + (site->after[0] == 0x48), 5) == 0xfffff0003d;
}

static inline bool site_can_reach(uint64_t call, uint64_t target)
{
	return (int64_t)(target - call) == (int32_t)(target - call);
}

typedef uint64_t __attribute__((aligned(1), may_alias)) code_word;

/*
 * Replaces the `size` bytes at `start` in one store. If other threads may be running, it refuses to
 * change bytes in two cache lines.
 */
static inline bool site_store(uint64_t start, unsigned size, uint64_t code, bool is_alone)
{
	const uint64_t line_end = (start | (SITE_LINE_BYTES - 1)) + 1;
	const unsigned in_line = line_end - start < size ? (unsigned)(line_end - start) : size;
	const bool is_split = code >> 8 * in_line !=
			      site_number_in((const uint8_t *)line_end, (int)(size - in_line));
	const uint64_t address = is_split || line_end - start >= sizeof(code_word)
					 ? start
					 : line_end - sizeof(code_word);
	const unsigned shift = 8 * (unsigned)(start - address);
	const uint64_t mask = ((UINT64_C(1) << 8 * size) - 1) << shift;
	volatile code_word *word = (code_word *)address;

	if (is_split && !is_alone)
		return false;
	*word = (*word & ~mask) | code << shift;
	return true;
}

static inline uint64_t site_jump_code(uint64_t end, uint64_t target)
{
	return 0xe9 | (uint64_t)(uint32_t)(target - end) << 8;
}

/* Go's instruction has room only for a short jump, to the padding after its function. */
static inline bool site_write_go_jump(uint64_t call, uint64_t target, bool is_alone)
{
	const uint64_t start = call - 3;

	for (uint64_t end = call; end < start + INT8_MAX; end++) {
		if (site_number_in((const uint8_t *)end, 1 + SITE_JUMP_BYTES) != 0xccccccccccc3)
			continue;
		site_store(end + 1, SITE_JUMP_BYTES,
			   site_jump_code(end + 1 + SITE_JUMP_BYTES, target), true);
		return site_store(start, 2, 0xeb | (end + 1 - (start + 2)) << 8, is_alone);
	}
	return false;
}

/* The jump takes the place of one instruction, so no thread can be in the middle of it. */
static inline bool site_write_jump(uint64_t call, enum site_kind kind, uint64_t target,
				   bool is_alone)
{
	return kind == SITE_GO ? site_write_go_jump(call, target, is_alone)
			       : site_store(call - SITE_JUMP_BYTES, SITE_JUMP_BYTES,
					    site_jump_code(call, target), is_alone);
}

/* movabs $target, %r11; jmp *%r11 */
static inline void site_write_far_jump(uint64_t at, uint64_t target)
{
	*(volatile code_word *)at = 0xbb49;
	*(volatile code_word *)(at + 2) = target;
	site_store(at + 10, 3, 0xe3ff41, true);
}

/* Does to the frame what the instruction that the jump has replaced did to the registers. */
static inline void site_emulate(struct trampoline_frame *frame, enum site_kind kind, long number)
{
	if (kind == SITE_FIXED)
		frame->result = number;
	else if (kind == SITE_VARIABLE)
		frame->arguments[5] = frame->callers[1];
	else if (kind == SITE_CWD)
		frame->arguments[0] = (uint32_t)AT_FDCWD;
}
#endif
