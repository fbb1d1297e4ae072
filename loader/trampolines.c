#include "loader/trampolines.h"

#include <sys/mman.h>

#include "arch/patching.h"
#include "loader/calls.h"
#include "loader/held.h"
#include "loader/stub.h"

static struct {
	uint64_t call;
	enum site_kind kind;
	long number;
} sites[TRAMPOLINE_COUNT];
static unsigned site_count;
static atomic_flag adopting;

/* The code must be writable. */
static void take_over(uint64_t call, long number, bool is_alone)
{
	struct site_code code;
	const enum site_kind kind =
		guarded_copy(&code, (const char *)call - sizeof(code.before), sizeof(code))
			? site_kind_of(&code, number)
			: SITE_UNKNOWN;
	const unsigned index = kind == SITE_GO ? GO_INDEX : site_count;

	if (kind == SITE_UNKNOWN || (kind == SITE_GO ? go_call : site_count == TRAMPOLINE_COUNT))
		return;
	if (kind == SITE_GO) {
		go_call = call;
	} else {
		sites[index].call = call;
		sites[index].kind = kind;
		sites[index].number = number;
	}
	if (site_lead_to_stub(call, kind, index, is_alone) && kind != SITE_GO)
		site_count++;
}

/* The dynamic linker's mmap is taken over only so as to find the sites in libraries. */
static bool is_wanted(const struct known_site *site, uint64_t inode)
{
	bool has_libraries = false;

	for (uint32_t i = 0; i < stub_plan.site_count; i++)
		has_libraries |= stub_plan.sites[i].inode != inode;
	return site->inode == inode && (site->number != SYS_mmap || has_libraries);
}

void trampolines_take_known(int fd, uint64_t address, uint64_t size, uint64_t offset,
			    int protection)
{
	struct stat file;
	bool is_writable = false;

	if (stub_plan.site_count == 0 || !stat_unseen(fd, &file) ||
	    atomic_flag_test_and_set(&adopting))
		return;
	for (uint32_t i = 0; i < stub_plan.site_count; i++) {
		const struct known_site *site = &stub_plan.sites[i];

		if (!is_wanted(site, file.st_ino) || site->offset - offset >= size)
			continue;
		is_writable = is_writable ||
			      protect_code(address, address + size, protection | PROT_WRITE);
		if (is_writable)
			take_over(address + (site->offset - offset), site->number, true);
	}
	if (is_writable)
		protect_code(address, address + size, protection);
	atomic_flag_clear(&adopting);
}

uint64_t trampoline_adopt(struct trampoline_frame *frame, uint64_t call)
{
	const uint64_t start = call - SITE_JUMP_BYTES;
	const uint64_t end = call + SITE_REACH_BYTES;

	if (atomic_flag_test_and_set(&adopting))
		return call;
	if (stub_state.is_off || !stub_may_answer(frame->result)) {
		held_drop_leftovers();
	} else if (stub_start() && protect_code(start, end, PROT_READ | PROT_WRITE | PROT_EXEC)) {
		take_over(call, frame->result, stub_state.is_alone);
		protect_code(start, end, PROT_READ | PROT_EXEC);
	}
	atomic_flag_clear(&adopting);
	return call;
}

/* With no answer, the site's own instruction makes the call, just as if nothing had happened. */
static uint64_t serve(struct trampoline_frame *frame, uint64_t call)
{
	const long result = stub_answer(frame->result, frame->arguments);

	if (result == STUB_NO_ANSWER)
		return call;
	frame->result = result;
	return call + SITE_CALL_BYTES;
}

static uint64_t map_library(struct trampoline_frame *frame, uint64_t call)
{
	const long *raw = (const long *)frame->arguments;

	if (stub_state.is_off || raw[2] != (PROT_READ | PROT_EXEC) ||
	    (raw[3] & (MAP_SHARED | MAP_ANONYMOUS)))
		return call;
	frame->result = kernel_call(SYS_mmap, raw[0], raw[1], raw[2], raw[3], raw[4], raw[5]);
	if (frame->result > 0)
		trampolines_take_known((int)raw[4], (uint64_t)frame->result, (uint64_t)raw[1],
				       (uint64_t)raw[5], (int)raw[2]);
	return call + SITE_CALL_BYTES;
}

uint64_t trampoline_serve(struct trampoline_frame *frame, uint64_t index,
			  volatile struct stub_caller *caller)
{
	caller->call = sites[index].call;
	site_emulate(frame, sites[index].kind, sites[index].number);
	return (sites[index].number == SYS_mmap ? map_library : serve)(frame, sites[index].call);
}

uint64_t trampoline_serve_go(struct trampoline_frame *frame, uint64_t unused,
			     volatile struct stub_caller *caller)
{
	(void)unused;
	caller->call = go_call;
	return serve(frame, go_call);
}
