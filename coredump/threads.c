/*
 * A debugger knows nothing of the loader, and cannot unwind through its frames. So a thread that is
 * in there is shown at the system call that led it in, where it would be outside a sandbox. The
 * same goes for the place that a signal handler would return to.
 */
#include "coredump/threads.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum {
	MOST_LOADER_STACK = 64 << 10,
	MOST_HANDLER_STACK = 256 << 10,
	MOST_INTERRUPTIONS = 8, /* of the loader, in one thread */
};

static bool is_in_loader(const struct process *process, uint64_t address)
{
	const struct area *area = process_area_at(process, address);

	return area && text_starts(area->name, "/memfd:cordon-loader");
}

static bool is_caller(const struct process *process, const struct stub_caller *caller)
{
	const struct area *code =
		caller->mark == STUB_CALLER_MARK ? process_area_at(process, caller->call) : NULL;

	return code && (code->flags & PF_X);
}

/* Returns how many bytes there are from `top` on, up to `room`. */
static size_t read_stack(const struct process *process, uint64_t top, char *to, size_t room)
{
	const struct area *area = process_area_at(process, top);
	const size_t size = area ? MIN(room, area->end - top) : 0;

	return process_read(process, top, to, size) ? size : 0;
}

static bool leave_loader(const struct process *process, core_registers *registers)
{
	const uint64_t top = core_stack_pointer(registers);
	struct stub_caller caller;

	/* The first words may be out of reach, if it is the stack's end that the loader ran into.
	 */
	for (uint64_t at = top; at - top < MOST_LOADER_STACK; at += sizeof(uint64_t)) {
		if (process_read(process, at, &caller, sizeof(caller)) &&
		    is_caller(process, &caller)) {
			core_leave_stub(registers, &caller);
			return true;
		}
	}
	return false;
}

static void find_interruptions(const struct process *process, uint64_t top, struct threads *out)
{
	static char stack[MOST_HANDLER_STACK];
	const size_t size = read_stack(process, top, stack, sizeof(stack));
	struct interruption found;
	core_registers registers;

	for (size_t at = 0, tries = 0;
	     at + sizeof(found.context) <= size && tries < MOST_INTERRUPTIONS;
	     at += sizeof(uint64_t)) {
		memcpy(&found.context, stack + at, sizeof(found.context));
		if (!core_context_read(&found.context, &registers) ||
		    !is_in_loader(process, core_instruction_pointer(&registers)))
			continue;
		tries++;
		if (leave_loader(process, &registers)) {
			found.address = top + at;
			core_context_write(&found.context, &registers);
			vector_push(&out->interruptions, found);
		}
	}
}

int threads_load(const struct process *process, struct threads *out)
{
	for (struct wire_reader in = process->threads; in.left > 0 && !in.failed;) {
		struct thread thread = {.tid = (pid_t)wire_get_u32(&in)};

		for (size_t i = 0; i < REGISTER_SET_COUNT; i++)
			thread.sets[i].next = wire_get_bytes(&in, &thread.sets[i].left);
		if (in.failed || thread.sets[0].left != sizeof(thread.registers))
			continue;
		memcpy(&thread.registers, thread.sets[0].next, sizeof(thread.registers));
		if (is_in_loader(process, core_instruction_pointer(&thread.registers)))
			leave_loader(process, &thread.registers);
		find_interruptions(process, core_stack_pointer(&thread.registers), out);
		vector_push(out, thread);
	}
	if (out->failed || out->interruptions.failed)
		return -ENOMEM;
	return out->count > 0 ? 0 : -ESRCH;
}
