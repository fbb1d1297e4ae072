#include "loader/trampolines.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "protocol/loader.h"
#include "arch/x86_64/call_site.h"
#include "loader/stub.h"
#include "arch/x86_64/loader.h"

#define JUMP_OPCODE 0xe9

typedef uint64_t __attribute__((aligned(1), may_alias)) code_word;

__attribute__((visibility("hidden"))) extern const char gates[];

static struct {
	uint64_t start;
	long number; /* negative where the caller has set it */
} sites[GATE_COUNT];
static unsigned site_count;
static atomic_flag adopting;

static bool protect(uint64_t address, int protection)
{
	uint64_t start = address & ~(uint64_t)(LOADER_PAGE - 1);

	return kernel_call(SYS_mprotect, (long)start, (long)(address + sizeof(code_word) - start),
			   protection, 0, 0, 0) == 0;
}

/* The jump takes the place of one instruction, so no thread can be in the middle of it. */
static void write_jump(uint64_t start, int32_t distance)
{
	uint64_t last_in_line = (start | (SITE_LINE_BYTES - 1)) + 1 - sizeof(code_word);
	uint64_t address =
		start > last_in_line && !site_straddles_lines(start) ? last_in_line : start;
	unsigned shift = 8 * (unsigned)(start - address);
	uint64_t mask = ((UINT64_C(1) << 8 * SITE_JUMP_BYTES) - 1) << shift;
	uint64_t jump = (JUMP_OPCODE | (uint64_t)(uint32_t)distance << 8) << shift;
	volatile code_word *word = (code_word *)address;

	if (!protect(address, PROT_READ | PROT_WRITE | PROT_EXEC))
		return;
	*word = (*word & ~mask) | jump;
	protect(address, PROT_READ | PROT_EXEC);
}

static void adopt(uint64_t start, long number)
{
	enum site_kind kind = site_kind_of((const uint8_t *)start, number);
	int64_t distance =
		(int64_t)((uint64_t)&gates[site_count * GATE_BYTES] - (start + SITE_JUMP_BYTES));

	if (kind == SITE_UNKNOWN || site_count == GATE_COUNT || distance != (int32_t)distance ||
	    !stub_start())
		return;
	sites[site_count].start = start;
	sites[site_count++].number = kind == SITE_FIXED ? number : -1;
	write_jump(start, (int32_t)distance);
}

uint64_t gate_adopt(struct gate_frame *frame, uint64_t call)
{
	if (!atomic_flag_test_and_set(&adopting)) {
		adopt(call - SITE_JUMP_BYTES, frame->result);
		atomic_flag_clear(&adopting);
	}
	return call;
}

/* With no answer, the site's own instruction makes the call, just as if nothing had happened. */
uint64_t gate_serve(struct gate_frame *frame, uint64_t index)
{
	if (sites[index].number >= 0)
		frame->result = sites[index].number;
	else
		frame->arguments[5] = frame->callers[1];

	long result = stub_answer(frame->result, frame->arguments);

	if (result == STUB_NO_ANSWER)
		return sites[index].start + SITE_JUMP_BYTES;
	frame->result = result;
	return sites[index].start + SITE_BYTES;
}
