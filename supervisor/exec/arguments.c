#include "supervisor/exec/arguments.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

/* "Limits on size of arguments and environment" in execve(2). */
#define STRING_LIMIT (32 * (size_t)PAGE_BYTES)
enum {
	LEAST_TOTAL = 128 << 10,
	MOST_TOTAL = 6 << 20,
	CACHED_PAGES = 8,
};

/* The strings lie on few pages, which are read once each. */
struct reader {
	struct task *task;
	uint64_t page_numbers[CACHED_PAGES]; /* plus one */
	size_t victim;
	char (*pages)[SMALLEST_PAGE_BYTES];
};

/* Returns the bytes from `address` to the end of its page, or NULL. */
static const char *view(struct reader *reader, uint64_t address)
{
	uint64_t number = address / SMALLEST_PAGE_BYTES;
	size_t slot = 0;

	while (slot < CACHED_PAGES && reader->page_numbers[slot] != number + 1)
		slot++;
	if (slot == CACHED_PAGES) {
		slot = reader->victim++ % CACHED_PAGES;
		if (guest_read(reader->task, reader->pages[slot],
			       (struct guest_ptr){number * SMALLEST_PAGE_BYTES},
			       SMALLEST_PAGE_BYTES) < 0)
			return NULL;
		reader->page_numbers[slot] = number + 1;
	}
	return reader->pages[slot] + address % SMALLEST_PAGE_BYTES;
}

static long string_size(struct reader *reader, uint64_t address)
{
	for (size_t size = 0; size < STRING_LIMIT;) {
		const char *text = view(reader, address + size);
		size_t rest = SMALLEST_PAGE_BYTES - (address + size) % SMALLEST_PAGE_BYTES;

		if (!text)
			return -EFAULT;

		size_t length = strnlen(text, rest);

		size += length;
		if (length < rest && size < STRING_LIMIT)
			return (long)size + 1;
	}
	return -E2BIG;
}

static int read_pointer(struct reader *reader, uint64_t address, uint64_t *out)
{
	if (address % sizeof(*out) != 0)
		return guest_read(reader->task, out, (struct guest_ptr){address}, sizeof(*out));

	const char *bytes = view(reader, address);

	if (bytes)
		memcpy(out, bytes, sizeof(*out));
	return bytes ? 0 : -EFAULT;
}

/* Returns the size of the strings with their pointers, unless that is more than `room`. */
static long measure_list(struct reader *reader, struct guest_ptr list, long room)
{
	long total = 0;

	for (uint64_t at = list.addr; at && total <= room; at += sizeof(uint64_t)) {
		uint64_t string = 0;
		long size = read_pointer(reader, at, &string);

		if (size == 0 && !string)
			break;
		if (size == 0)
			size = string_size(reader, string);
		if (size < 0)
			return size;
		total += size + (long)sizeof(uint64_t);
	}
	return total <= room ? total : -E2BIG;
}

int exec_check_arguments(struct task *task, struct guest_ptr argv, struct guest_ptr envp,
			 size_t extra)
{
	const rlim_t stack_share = task_limit(task, RLIMIT_STACK) / 4;
	const long room = (long)(MIN(MAX(stack_share, LEAST_TOTAL), MOST_TOTAL) - extra);
	char pages[CACHED_PAGES][SMALLEST_PAGE_BYTES];
	struct reader reader = {.task = task, .pages = pages};
	long size = measure_list(&reader, argv, room);

	/* The kernel gives a program with no arguments an empty one. */
	if (size >= 0)
		size = measure_list(&reader, envp, room - (size ?: 1 + (long)sizeof(uint64_t)));
	return (int)MIN(size, 0);
}
