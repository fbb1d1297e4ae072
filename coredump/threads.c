/*
 * A debugger knows nothing of the loader, and cannot unwind through its frames. So a thread that is
 * in there is shown at the system call that led it in, where it would be outside a sandbox.
 */
#include "coredump/threads.h"

#include <string.h>

#include "base/text.h"

enum {
	MOST_LOADER_STACK = 64 << 10
};

static bool is_in_loader(const struct process *process, uint64_t address)
{
	const struct area *area = process_area_at(process, address);

	return area && text_starts(area->name, "/memfd:cordon-loader");
}

static bool leave_stub(const struct process *process, core_registers *registers)
{
	const uint64_t top = core_stack_pointer(registers);
	struct stub_caller caller;

	for (uint64_t at = top; at - top < MOST_LOADER_STACK; at += sizeof(uint64_t)) {
		if (!process_read(process, at, &caller, sizeof(caller)))
			break;
		if (caller.mark == STUB_CALLER_MARK && caller.call != 0 &&
		    caller.frame - at < 2 * sizeof(caller)) {
			core_leave_stub(registers, &caller);
			return true;
		}
	}
	return false;
}

/* The registers may be those of an earlier visit, unless their frame is still on the stack. */
static void leave_emulation(const struct process *process, core_registers diverted,
			    core_registers *registers)
{
	const uint64_t address = core_diverted_frame(&diverted);
	struct trampoline_frame frame;

	if (!is_in_loader(process, core_instruction_pointer(&diverted)) ||
	    address - core_stack_pointer(registers) >= MOST_LOADER_STACK ||
	    !process_read(process, address, &frame, sizeof(frame)) ||
	    !core_frame_matches(&diverted, &frame))
		return;
	core_undo_diversion(&diverted);
	*registers = diverted;
}

int threads_load(const struct process *process, struct threads *out)
{
	for (struct wire_reader in = process->threads; in.left > 0 && !in.failed;) {
		struct thread thread = {.tid = (pid_t)wire_get_u32(&in)};
		const void *saved = wire_get_raw(&in, sizeof(core_registers));
		core_registers diverted;

		for (size_t i = 0; i < REGISTER_SET_COUNT; i++)
			thread.sets[i].next = wire_get_bytes(&in, &thread.sets[i].left);
		if (in.failed || thread.sets[0].left != sizeof(thread.registers))
			continue;
		memcpy(&thread.registers, thread.sets[0].next, sizeof(thread.registers));
		memcpy(&diverted, saved, sizeof(diverted));
		if (is_in_loader(process, core_instruction_pointer(&thread.registers)) &&
		    !leave_stub(process, &thread.registers))
			leave_emulation(process, diverted, &thread.registers);
		vector_push(out, thread);
	}
	if (out->failed)
		return -ENOMEM;
	return out->count > 0 ? 0 : -ESRCH;
}
