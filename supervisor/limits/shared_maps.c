#include "supervisor/limits/shared_maps.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* More than any host has, and small enough for sums and products. */
#define BOUNDLESS (UINT64_C(1) << 48)

/* Of all the regions that were ever asked for. */
static _Atomic uint64_t largest_size;
static _Atomic uint64_t total_size;
static atomic_bool has_unseen;

bool shared_maps_on_call(const struct call_site *call)
{
	const uint64_t size = MIN(call->arguments[1], BOUNDLESS) + PAGE_BYTES;

	if (call->number != SYS_mmap || (call->arguments[3] & SHARED_ANONYMOUS) != SHARED_ANONYMOUS)
		return false;
	largest_size = MAX(largest_size, size);
	total_size = MIN(total_size + size, BOUNDLESS);
	return true;
}

void shared_maps_note_zero(void)
{
	has_unseen = true;
}

uint64_t shared_maps_bound(uint64_t regions)
{
	const uint64_t largest = largest_size;
	const uint64_t total = total_size;

	if (regions > 0 && has_unseen)
		return BOUNDLESS;
	return largest > 0 && regions <= total / largest ? regions * largest : total;
}
