/*
 * Each region has 4 GiB of addresses to itself, so a pointer that a call has half overwritten
 * reaches nothing that decides what later calls name.
 */
#include <string.h>
#include <sys/mman.h>

#include "tests/fuzz/calls/calls.h"

#define REGION(index) ((char *)((UINT64_C(0x1000) + (index)) << 32))
#define NAME_BYTES (2 * PAGE)
#define NAME_STRIDE (NAME_BYTES + PAGE)

enum {
	SLOT_BYTES = 512,
	DATA_SLOTS = 16,
	NAME_SLOTS = 16,
};

static char *map(char *address, size_t size, int protection)
{
	if (mmap(address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
		 0) != address)
		abort();
	return address;
}

void memory_map(struct dice *dice, int thread)
{
	const int writable = PROT_READ | PROT_WRITE;

	dice->data = map(REGION(3 * thread), DATA_BYTES, writable);
	map(dice->data + DATA_BYTES, PAGE, PROT_READ);
	dice->playground = map(REGION(3 * thread + 1), PLAYGROUND_PAGES * PAGE, writable);
	dice->names = REGION(3 * thread + 2);
	for (int slot = 0; slot < NAME_SLOTS; slot++)
		map(dice->names + slot * NAME_STRIDE, NAME_BYTES, writable);
}

uint64_t bad_pointer(struct dice *dice)
{
	return ANY_OF(dice, 0, 0, 1, PAGE - 1, IMPOSSIBLE, -1, -PAGE, INT64_MIN, (1L << 47) - 1,
		      (1L << 48) - 1, (int64_t)(dice->data + DATA_BYTES + PAGE));
}

static uint64_t place_before(char *end, const void *bytes, size_t size)
{
	return (uint64_t)memcpy(end - size, bytes, size);
}

uint64_t place_data(struct dice *dice, const void *bytes, size_t size)
{
	char *end = dice->data + DATA_BYTES;
	char *slot = dice->data + dice->next_data++ % DATA_SLOTS * SLOT_BYTES;

	switch (below(dice, 32)) {
	case 0:
	case 1:
		return bad_pointer(dice);
	case 2:
		return (uint64_t)end + below(dice, PAGE);
	case 3:
		return (uint64_t)end + PAGE - below(dice, 32);
	case 4:
		return place_before(end, bytes, below(dice, size + 1));
	case 5:
		return (uint64_t)memcpy(slot + below(dice, 8), bytes, size);
	default:
		return (uint64_t)memcpy(slot, bytes, size);
	}
}

/* A name always ends at an unmapped page, so no earlier one can lengthen it. */
uint64_t place_name(struct dice *dice, const void *bytes, size_t size)
{
	char *end = dice->names + dice->next_name++ % NAME_SLOTS * NAME_STRIDE + NAME_BYTES;

	if (one_in(dice, 32))
		return bad_pointer(dice);
	return place_before(end, bytes, one_in(dice, 32) ? below(dice, size) : size);
}

uint64_t playground_page(struct dice *dice)
{
	return (uint64_t)dice->playground + below(dice, PLAYGROUND_PAGES) * PAGE;
}

bool memory_holds(struct dice *dice, const char *text)
{
	return memmem(dice->data, (DATA_SLOTS + 1) * SLOT_BYTES, text, strlen(text)) != NULL;
}
