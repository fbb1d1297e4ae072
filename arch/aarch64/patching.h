#pragma once

#include <sys/mman.h>

/* Veneers call these. The second runs the stub on a borrowed stack. */
__attribute__((visibility("hidden"))) extern const char trampoline[], go_trampoline[];

enum {
	BRANCH_REACH = 128 << 20,
	MOST_VENEER_PAGES = 4,
	/* Below where linkers put a program of fixed address. */
	LOW_VENEERS_AT = 0x1f0000,
	VENEER_SEARCH_STEP = 8 << 20,
};

/* loader.S finds `index` through the address that it is to return to. */
struct veneer {
	uint32_t replaced;
	uint32_t code[9];
	uint64_t trampoline;
	uint64_t index;
};

_Static_assert((TRAMPOLINE_COUNT + 1) * sizeof(struct veneer) <= SMALLEST_PAGE_BYTES,
	       "one page has room for the veneer of every index");

/* It leaves a margin for the branches back. */
static inline bool page_is_in_reach(uint64_t call, uint64_t page)
{
	const uint64_t reach = BRANCH_REACH - LARGEST_PAGE_BYTES;

	return page - call + reach < 2 * reach;
}

/* The kernel takes the hint if that place is free. Returns 0 unless the page is in reach. */
static inline uint64_t map_veneer_page(uint64_t call, uint64_t hint)
{
	const long page = kernel_call(SYS_mmap, (long)hint, PAGE_BYTES, PROT_READ | PROT_EXEC,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page <= 0 || page_is_in_reach(call, (uint64_t)page))
		return page < 0 ? 0 : (uint64_t)page;
	kernel_call(SYS_munmap, page, PAGE_BYTES, 0, 0, 0, 0);
	return 0;
}

static inline uint64_t new_veneer_page(uint64_t call)
{
	uint64_t page =
		map_veneer_page(call, page_is_in_reach(call, LOW_VENEERS_AT) ? LOW_VENEERS_AT : 0);

	for (uint64_t back = VENEER_SEARCH_STEP; !page && back < BRANCH_REACH && back < call;
	     back += VENEER_SEARCH_STEP)
		page = map_veneer_page(call, call - back);
	return page;
}

static inline uint64_t veneer_page_for(uint64_t call)
{
	static uint64_t pages[MOST_VENEER_PAGES];

	for (unsigned i = 0; i < MOST_VENEER_PAGES; i++) {
		if (!pages[i])
			return pages[i] = new_veneer_page(call);
		if (page_is_in_reach(call, pages[i]))
			return pages[i];
	}
	return 0;
}

static inline uint32_t branch_code(const volatile uint32_t *at, uint64_t target)
{
	return 0x14000000 | ((uint32_t)(target - (uint64_t)at) >> 2 & 0x03ffffff);
}

/* Instructions are fetched through a cache of their own, which a store does not reach. */
static inline void write_instruction(volatile uint32_t *at, uint32_t instruction)
{
	*at = instruction;
	__asm__ volatile("dc cvau, %0\n"
			 "dsb ish\n"
			 "ic ivau, %0\n"
			 "dsb ish\n"
			 "isb\n"
			 :
			 : "r"(at)
			 : "memory");
}

static inline void write_veneer(struct veneer *veneer, uint64_t call, unsigned index)
{
	uint32_t *at = veneer->code;
	const uint32_t restore = 0xa8c27bf0; /* ldp x16, x30, [sp], #32 */

	veneer->trampoline = (uint64_t)(index == GO_INDEX ? go_trampoline : trampoline);
	veneer->index = index;
	write_instruction(&veneer->replaced, *(const uint32_t *)(call - SITE_JUMP_BYTES));
	write_instruction(at + 0, 0xa9be7bf0); /* stp x16, x30, [sp, #-32]! */
	write_instruction(at + 1, 0x58000110); /* ldr x16, trampoline */
	write_instruction(at + 2, 0xd63f0200); /* blr x16 */
	write_instruction(at + 3, 0xb5000070); /* cbnz x16, the second `restore` */
	write_instruction(at + 4, restore);
	write_instruction(at + 5, branch_code(at + 5, call));
	write_instruction(at + 6, restore);
	write_instruction(at + 7, branch_code(at + 7, call + SITE_CALL_BYTES));
}

/* One aligned store changes the site, so another thread runs either the old code or the new. */
static inline bool site_lead_to_stub(uint64_t call, enum site_kind kind, unsigned index,
				     bool is_alone)
{
	const uint64_t page = veneer_page_for(call);
	struct veneer *veneer = (struct veneer *)page + index;
	uint32_t *replaced = (uint32_t *)(call - SITE_JUMP_BYTES);

	(void)kind;
	(void)is_alone;
	if (!page || !protect_code(page, page + 1, PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	write_veneer(veneer, call, index);
	protect_code(page, page + 1, PROT_READ | PROT_EXEC);
	write_instruction(replaced, branch_code(replaced, (uint64_t)veneer));
	return true;
}
