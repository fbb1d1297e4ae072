#include "trace/unwinder/snapshot.h"

#include <sys/param.h>
#include <unistd.h>

static bool is_pointed_at(const struct snapshot *snapshot, size_t stack_bytes,
			  const struct unwinding_module *module)
{
	const uint64_t size = module->end - module->start;

	for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
		if (snapshot->registers.values[i] - module->start < size)
			return true;
	for (size_t i = 0; i < stack_bytes / sizeof(uint64_t); i++)
		if (snapshot->stack[i] - module->start < size)
			return true;
	return false;
}

/* The read ends early where the stack's mapping does. */
static size_t copy_stack(struct host_fd memory, struct snapshot *snapshot)
{
	const ssize_t size = pread(memory.raw, snapshot->stack, sizeof(snapshot->stack),
				   (off_t)snapshot->registers.values[DWARF_STACK_POINTER]);

	return (size_t)MAX(size, 0);
}

ssize_t snapshot_receive(struct host_fd channel, struct snapshot *out, struct passed_fds *files)
{
	scoped_passed_fds memory = {0};

	if (seqpacket_receive(channel, &out->registers, sizeof(out->registers), &memory, 0) !=
	    sizeof(out->registers))
		return -1;

	const size_t stack_bytes = memory.count == 1 ? copy_stack(memory.items[0], out) : 0;

	for (;;) {
		scoped_passed_fds file = {0};
		struct unwinding_module module;
		const ssize_t size = seqpacket_receive(channel, &module, sizeof(module), &file, 0);

		if (size != sizeof(module))
			return size == 1 ? (ssize_t)stack_bytes : -1;
		if (file.count != 1 || files->count == UNWINDING_MOST_MODULES ||
		    !is_pointed_at(out, stack_bytes, &module))
			continue;
		out->modules[files->count] = module;
		files->items[files->count++] = host_fd_move(&file.items[0]);
	}
}
