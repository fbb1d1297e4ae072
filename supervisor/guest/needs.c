#include "supervisor/guest/needs.h"

#include "supervisor/guest/maps.h"
#include "supervisor/guest/memory.h"

int64_t guest_meet_need(void *task, struct emulator_frame need, const void *data,
			struct wire_writer *out)
{
	const struct guest_ptr address = {need.place};
	void *entries;

	switch (need.kind) {
	case NEED_READ:
		return (uint64_t)need.value > EMULATOR_MOST_BYTES
			       ? -ENOMEM
			       : guest_append(task, out, address, (size_t)need.value);
	case NEED_WRITE:
		return guest_write(task, address, data, need.size);
	case NEED_STAT:
	case NEED_MAPS:
		return task_append_proc(task, need.kind == NEED_STAT ? "stat" : "maps", out);
	case NEED_PAGES:
		entries = wire_reserve(out, PAGES_AT_ONCE * sizeof(uint64_t));
		return entries ? pagemap_read(task, address.addr, entries) : -ENOMEM;
	default:
		return -EINVAL;
	}
}
