/* The calls on memory that do not pass. */
#include <sys/param.h>

#include "arch/machine.h"
#include "supervisor/guest/maps.h"
#include "syscalls/handlers/handlers.h"

long sys_mmap(struct task *task, const struct mmap_args *args)
{
	vfs_note_mapping(&task->caller, args->fd.nr);
	return CALL_CONTINUE;
}

static bool is_mapped(struct task *task, uint64_t start, uint64_t end)
{
	for_each_mapping(mapping, task) {
		if (mapping.start <= start && start < mapping.end)
			start = mapping.end;
	}
	return start >= end;
}

/* From the caller's own page tables, so the host's page cache stays out of sight. */
long sys_mincore(struct task *task, const struct mincore_args *args)
{
	const uint64_t start = args->address.addr;
	const uint64_t pages = howmany(args->size, PAGE_BYTES);
	int err = 0;

	if (start % PAGE_BYTES != 0)
		return -EINVAL;
	if (start + args->size < start || !is_mapped(task, start, start + args->size))
		return -ENOMEM;
	for (uint64_t done = 0; done < pages && err == 0; done += PAGES_AT_ONCE) {
		const size_t count = MIN(pages - done, PAGES_AT_ONCE);
		uint64_t entries[PAGES_AT_ONCE];
		uint8_t resident[PAGES_AT_ONCE];

		if (pagemap_read(task, start + done * PAGE_BYTES, entries) < 0)
			return -EAGAIN;
		for (size_t i = 0; i < count; i++)
			resident[i] = (uint8_t)(entries[i] >> PAGE_PRESENT_BIT);
		err = guest_write(task, (struct guest_ptr){args->vector.addr + done}, resident,
				  count);
	}
	return err;
}
