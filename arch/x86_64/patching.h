#pragma once

#include <sys/mman.h>

/* There are TRAMPOLINE_COUNT of these, TRAMPOLINE_BYTES apart. */
__attribute__((visibility("hidden"))) extern const char trampolines[];

/* Go's one site jumps here. */
__attribute__((visibility("hidden"))) extern const char go_trampoline[];

/* For that trampoline, which reads it as bits. */
__attribute__((visibility("hidden"))) extern const uint64_t stub_calls[STUB_CALL_LIMIT / 64];
const uint64_t stub_calls[] = {STUB_CALLS_IN(0), STUB_CALLS_IN(1), STUB_CALLS_IN(2),
			       STUB_CALLS_IN(3), STUB_CALLS_IN(4), STUB_CALLS_IN(5),
			       STUB_CALLS_IN(6), STUB_CALLS_IN(7)};

enum {
	/* Below where linkers put a program of fixed address, which is out of a jump's reach. */
	FAR_JUMPS_AT = 0x1ff000,
};

static inline uint64_t trampoline_at(unsigned index)
{
	return (uint64_t)(index == GO_INDEX ? go_trampoline
					    : &trampolines[(size_t)index * TRAMPOLINE_BYTES]);
}

static inline uint64_t far_jump_to(unsigned index)
{
	static bool has_far_jumps;

	if (!has_far_jumps &&
	    kernel_call(SYS_mmap, FAR_JUMPS_AT, PAGE_BYTES, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == FAR_JUMPS_AT) {
		for (unsigned i = 0; i <= GO_INDEX; i++)
			site_write_far_jump(FAR_JUMPS_AT + i * TRAMPOLINE_BYTES, trampoline_at(i));
		has_far_jumps = protect_code(FAR_JUMPS_AT, FAR_JUMPS_AT + 1, PROT_READ | PROT_EXEC);
	}
	return has_far_jumps ? FAR_JUMPS_AT + index * TRAMPOLINE_BYTES : 0;
}

static inline bool site_lead_to_stub(uint64_t call, enum site_kind kind, unsigned index,
				     bool is_alone)
{
	uint64_t target = trampoline_at(index);

	if (!site_can_reach(call, target) && site_can_reach(call, FAR_JUMPS_AT))
		target = far_jump_to(index);
	return target && site_can_reach(call, target) &&
	       site_write_jump(call, kind, target, is_alone);
}
