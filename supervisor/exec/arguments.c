#include "supervisor/exec/arguments.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

/* "Limits on size of arguments and environment" in execve(2). */
enum {
	STRING_LIMIT = 32 * PAGE_BYTES,
	LEAST_TOTAL = 32 * PAGE_BYTES,
	MOST_TOTAL = 6 << 20,
	CACHED_PAGES = 8,
};

/* The strings lie on few pages, which are read once each. */
struct reader {
	struct task *task;
	size_t room;
	uint64_t page_numbers[CACHED_PAGES]; /* plus one */
	size_t victim;
	char pages[CACHED_PAGES][PAGE_BYTES];
};

/* Returns the bytes from `address` to the end of its page, or NULL. */
static const char *view(struct reader *reader, uint64_t address)
{
	uint64_t number = address / PAGE_BYTES;
	size_t slot = 0;

	while (slot < CACHED_PAGES && reader->page_numbers[slot] != number + 1)
		slot++;
	if (slot == CACHED_PAGES) {
		slot = reader->victim++ % CACHED_PAGES;
		if (guest_read(reader->task, reader->pages[slot],
			       (struct guest_ptr){number * PAGE_BYTES}, PAGE_BYTES) < 0)
			return NULL;
		reader->page_numbers[slot] = number + 1;
	}
	return reader->pages[slot] + address % PAGE_BYTES;
}

static long string_size(struct reader *reader, uint64_t address)
{
	for (size_t size = 0; size < STRING_LIMIT;) {
		const char *text = view(reader, address + size);
		size_t rest = PAGE_BYTES - (address + size) % PAGE_BYTES;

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

static int spend(struct reader *reader, size_t size)
{
	if (size > reader->room)
		return -E2BIG;
	reader->room -= size;
	return 0;
}

/* Returns the size of the first string, or 0 if there is none. */
static long measure_list(struct reader *reader, struct guest_ptr list)
{
	long first = 0;

	for (uint64_t at = list.addr; at; at += sizeof(uint64_t)) {
		uint64_t string = 0;
		long size = read_pointer(reader, at, &string);

		if (size == 0 && !string)
			break;
		if (size == 0)
			size = string_size(reader, string);
		if (size < 0)
			return size;
		if (spend(reader, (size_t)size + sizeof(uint64_t)) < 0)
			return -E2BIG;
		if (first == 0)
			first = size;
	}
	return first;
}

long exec_check_arguments(struct task *task, struct guest_ptr argv, struct guest_ptr envp,
			  size_t extra)
{
	const rlim_t stack_share = task_limit(task, RLIMIT_STACK) / 4;
	struct reader reader;

	reader.task = task;
	reader.room = MIN(MAX(stack_share, LEAST_TOTAL), MOST_TOTAL);
	reader.victim = 0;
	memset(reader.page_numbers, 0, sizeof(reader.page_numbers));

	long first = measure_list(&reader, argv);
	long err = first < 0 ? first : measure_list(&reader, envp);

	/* The kernel gives a program with no arguments an empty one. */
	if (err >= 0)
		err = spend(&reader, extra + (first == 0 ? 1 + sizeof(uint64_t) : 0));
	if (err < 0)
		return err;
	return first ? first : 1;
}
