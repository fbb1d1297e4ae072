#include "loader/trampolines.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/loader.h"
#include "arch/machine.h"
#include "loader/stub.h"

static struct {
	uint64_t start;
	enum site_kind kind;
	long number;
} sites[TRAMPOLINE_COUNT];
static unsigned site_count;
static atomic_flag adopting;

static bool protect(uint64_t address, int protection)
{
	uint64_t start = address & ~(uint64_t)(PAGE_BYTES - 1);

	return kernel_call(SYS_mprotect, (long)start, (long)(address + sizeof(code_word) - start),
			   protection, 0, 0, 0) == 0;
}

static void adopt(uint64_t start, long number)
{
	const enum site_kind kind = site_kind_of((const uint8_t *)start, number);
	const uint64_t target = (uint64_t)&trampolines[site_count * TRAMPOLINE_BYTES];

	if (kind == SITE_UNKNOWN || site_count == TRAMPOLINE_COUNT ||
	    !site_can_reach(start, target) || !stub_start())
		return;
	sites[site_count].start = start;
	sites[site_count].kind = kind;
	sites[site_count++].number = number;
	if (!protect(site_word_address(start), PROT_READ | PROT_WRITE | PROT_EXEC))
		return;
	site_write_jump(start, target);
	protect(site_word_address(start), PROT_READ | PROT_EXEC);
}

uint64_t trampoline_adopt(struct trampoline_frame *frame, uint64_t call)
{
	if (!atomic_flag_test_and_set(&adopting)) {
		adopt(call - SITE_JUMP_BYTES, frame->result);
		atomic_flag_clear(&adopting);
	}
	return call;
}

/* With no answer, the site's own instruction makes the call, just as if nothing had happened. */
uint64_t trampoline_serve(struct trampoline_frame *frame, uint64_t index)
{
	site_emulate(frame, sites[index].kind, sites[index].number);

	long result = stub_answer(frame->result, frame->arguments);

	if (result == STUB_NO_ANSWER)
		return sites[index].start + SITE_JUMP_BYTES;
	frame->result = result;
	return sites[index].start + SITE_BYTES;
}
