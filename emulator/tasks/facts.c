/* The calls that are answered from what /proc says of the caller. */
#include <sys/param.h>
#include <sys/times.h>

#include "arch/machine.h"
#include "base/mappings.h"
#include "base/proc_stat.h"
#include "base/scoped.h"
#include "emulator/tasks/calls.h"

static bool is_mapped(const struct caller *caller, uint64_t start, uint64_t end)
{
	for_each_mapping_in(mapping, caller_text(caller, NEED_MAPS))
	{
		if (mapping.start <= start && start < mapping.end)
			start = mapping.end;
	}
	return start >= end;
}

/* From the caller's own page tables, so the host's page cache stays out of sight. */
long serve_mincore(const struct caller *caller, const struct mincore_args *args)
{
	const uint64_t start = address_without_tag(args->address.addr);
	const uint64_t pages = howmany(args->size, PAGE_BYTES);
	int err = 0;

	if (start % PAGE_BYTES != 0)
		return -EINVAL;
	if (start + args->size < start || !is_mapped(caller, start, start + args->size))
		return -ENOMEM;
	for (uint64_t done = 0; done < pages && err == 0; done += PAGES_AT_ONCE) {
		const size_t count = MIN(pages - done, PAGES_AT_ONCE);
		const struct emulator_frame need = {NEED_PAGES, .place = start + done * PAGE_BYTES};
		scoped_writer entries = {0};
		uint8_t resident[PAGES_AT_ONCE];

		if (caller_need(caller, need, "", 0, &entries) < 0 || entries.failed)
			return -EAGAIN;
		for (size_t i = 0; i < count; i++)
			resident[i] =
				(uint8_t)(((const uint64_t *)entries.data)[i] >> PAGE_PRESENT_BIT);
		err = caller_write(caller, (struct guest_ptr){args->vector.addr + done}, resident,
				   count);
	}
	return err;
}

#if HAS_GETCPU_IN_VDSO
/* Nearly every caller gets this from the vDSO instead. */
long serve_getcpu(const struct caller *caller, const struct getcpu_args *args)
{
	scoped_free char *text = caller_text(caller, NEED_STAT);

	if (!text)
		return -ESRCH;

	const unsigned cpu = (unsigned)proc_stat_number(text, PROC_STAT_PROCESSOR);
	const unsigned node = 0;
	const int err = caller_write_optional(caller, args->cpu, &cpu, sizeof(cpu));

	return err < 0 ? err : caller_write_optional(caller, args->node, &node, sizeof(node));
}
#endif

long serve_times(const struct caller *caller, const struct times_args *args)
{
	scoped_free char *text = caller_text(caller, NEED_STAT);
	clock_t used[4];
	struct tms own;

	if (!text)
		return -ESRCH;
	for (int i = 0; i < 4; i++)
		used[i] = (clock_t)proc_stat_number(text, PROC_STAT_USER_TIME + i);

	const int err = caller_write_optional(caller, args->times, used, sizeof(used));

	return err < 0 ? err : times(&own);
}
