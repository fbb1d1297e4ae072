/*
 * As on Linux, what a debugger can read from a file is left out, and so is what was never touched.
 * The pages of a file that the process has changed are kept, which includes code that the stub has
 * patched. Small areas and stacks come first, so that a huge heap costs only its own end.
 */
#include "coredump/segments.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/mappings.h"
#include "base/text.h"

#define MOST_SCANNED_BYTES (UINT64_C(4) << 40)

enum {
	MOST_SEGMENTS = 60000,
	SMALL_AREA_BYTES = 1 << 20,
	/* To read a hole of shared memory is to fill it, so a larger area gives only pages in use.
	 */
	MOST_WHOLE_BYTES = 64 << 20,
	MOST_GAP_BYTES = 32 << 10, /* a smaller gap is stored, to save a segment */
};

struct choice {
	struct segments *segments;
	uint64_t room;
	uint64_t scanned;
};

struct ranked_area {
	const struct area *area;
	uint64_t rank;
};

/* The latest segment, if it belongs to this area. */
static struct segment *latest_in(const struct choice *choice, const struct area *area)
{
	struct segments *segments = choice->segments;
	struct segment *latest = segments->count ? &segments->items[segments->count - 1] : NULL;

	return latest && latest->start >= area->start && latest->start < area->end ? latest : NULL;
}

static bool spend(struct choice *choice, uint64_t bytes)
{
	if (bytes > choice->room)
		return false;
	choice->room -= bytes;
	return true;
}

static bool begin_segment(struct choice *choice, const struct area *area, uint64_t start)
{
	return choice->segments->count < MOST_SEGMENTS && spend(choice, sizeof(Elf64_Phdr)) &&
	       vector_push(choice->segments,
			   (struct segment){.start = start, .flags = area->flags});
}

/* Says that the process's own memory is zero from the latest page that was taken up to `end`. */
static bool add_zeros(struct choice *choice, const struct area *area, uint64_t end)
{
	if (area->inode != 0 || end == area->start)
		return true;
	if (!latest_in(choice, area) && !begin_segment(choice, area, area->start))
		return false;

	struct segment *latest = latest_in(choice, area);

	latest->zeros = end - latest->start - latest->stored;
	return true;
}

static bool add_page(struct choice *choice, const struct area *area, uint64_t page)
{
	struct segment *latest = latest_in(choice, area);

	if (!latest || page - latest->start - latest->stored > MOST_GAP_BYTES) {
		if (!add_zeros(choice, area, page) || !begin_segment(choice, area, page))
			return false;
		latest = latest_in(choice, area);
	}
	if (!spend(choice, page + PAGE_BYTES - latest->start - latest->stored))
		return false;
	latest->stored = page + PAGE_BYTES - latest->start;
	return true;
}

static bool is_wanted(const struct area *area, uint64_t entry)
{
	const bool is_in_use = entry >> PAGE_PRESENT_BIT & 1 || entry >> PAGE_SWAPPED_BIT & 1;

	return is_in_use && !(area->file && entry >> PAGE_OF_FILE_BIT & 1);
}

static bool add_used_pages(struct choice *choice, const struct area *area, uint64_t page)
{
	static uint64_t entries[PAGES_AT_ONCE];

	while (page < area->end) {
		const size_t count = MIN(PAGES_AT_ONCE, (area->end - page) / PAGE_BYTES);
		const size_t size = count * sizeof(*entries);

		choice->scanned += count * PAGE_BYTES;
		if (choice->scanned > MOST_SCANNED_BYTES ||
		    pread(crash_fd(CRASH_PAGEMAP_FD).raw, entries, size,
			  (off_t)(page / PAGE_BYTES * sizeof(*entries))) != (ssize_t)size)
			return false;
		for (size_t i = 0; i < count; i++, page += PAGE_BYTES)
			if (is_wanted(area, entries[i]) && !add_page(choice, area, page))
				return false;
	}
	return true;
}

/* How much of its start is taken, used or not. A debugger knows a program by its first page. */
static uint64_t fixed_part(const struct area *area)
{
	const uint64_t size = area->end - area->start;

	if (area->file)
		return area->offset == 0 && !area->is_shared ? PAGE_BYTES : 0;
	return (area->inode != 0 && size <= MOST_WHOLE_BYTES) || text_equal(area->name, "[vdso]")
		       ? size
		       : 0;
}

static bool add_area(struct choice *choice, const struct area *area)
{
	const uint64_t fixed_end = area->start + fixed_part(area);

	for (uint64_t page = area->start; page < fixed_end; page += PAGE_BYTES)
		if (!add_page(choice, area, page))
			return false;
	return (area->used == 0 || add_used_pages(choice, area, fixed_end)) &&
	       add_zeros(choice, area, area->end);
}

/* The look-up cache is no part of the program. */
static bool is_left_out(const struct area *area)
{
	return !area_is_dumpable(area) || text_starts(area->name, "/memfd:cordon-answers");
}

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_area *one = left;
	const struct ranked_area *other = right;

	return (one->rank > other->rank) - (one->rank < other->rank);
}

static int compare_starts(const void *left, const void *right)
{
	const struct segment *one = left;
	const struct segment *other = right;

	return (one->start > other->start) - (one->start < other->start);
}

static struct ranked_area *rank_areas(const struct process *process, const struct threads *threads)
{
	struct ranked_area *ranked = must_have(calloc(process->areas.count, sizeof(*ranked)));

	for (size_t i = 0; i < process->areas.count; i++) {
		const struct area *area = &process->areas.items[i];

		ranked[i] = (struct ranked_area){area, MAX(area->used, fixed_part(area))};
	}
	vector_for_each(thread, threads) {
		const struct area *area =
			process_area_at(process, core_stack_pointer(&thread->registers));
		struct ranked_area *stack = area ? &ranked[area - process->areas.items] : NULL;

		if (stack)
			stack->rank = MIN(stack->rank, SMALL_AREA_BYTES);
	}
	qsort(ranked, process->areas.count, sizeof(*ranked), compare_ranks);
	return ranked;
}

int segments_choose(const struct process *process, const struct threads *threads, uint64_t room,
		    struct segments *out)
{
	scoped_free struct ranked_area *ranked = rank_areas(process, threads);
	struct choice choice = {out, room, 0};

	for (size_t i = 0; i < process->areas.count; i++)
		if (!is_left_out(ranked[i].area) && !add_area(&choice, ranked[i].area))
			out->lacks_some = true;
	if (out->count > 0)
		qsort(out->items, out->count, sizeof(*out->items), compare_starts);
	return out->failed ? -ENOMEM : 0;
}
