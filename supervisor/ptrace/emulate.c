#include "supervisor/ptrace/emulate.h"

#include "arch/call_site.h"
#include "protocol/loader.h"
#include "supervisor/ptrace/request.h"
#include "supervisor/ptrace/suspend.h"

TASK_LOCAL(bool, is_emulating, NULL);

void emulate_note_call(struct task *task, const uint64_t arguments[6])
{
	*is_emulating(task) = arguments[5] == UNTRAPPED_MARK;
}

bool emulate_is_loaders_call(const struct task *task)
{
	return *is_emulating(task);
}

static long send_to_loader(struct request *request)
{
	struct task *task = request->caller;

	return task->filtered ? RESTART_ALWAYS
			      : suspend_divert(task, task->loaded->call_instruction + EMULATION_AT);
}

long emulate(struct task *task, long otherwise)
{
	if (*is_emulating(task) || task->filtered || !task->loaded ||
	    !task->loaded->call_instruction)
		return otherwise;
	return request_submit(task, send_to_loader, NULL) == CALL_DEFERRED ? CALL_DEFERRED
									   : otherwise;
}

bool emulate_at_stop(struct task *task, struct registers *registers)
{
	const bool has_loader = task->loaded && task->loaded->call_instruction;

	if (has_loader)
		registers_divert(registers, task->loaded->call_instruction + EMULATION_AT);
	else
		registers_skip_call(registers, -ENOSYS);
	return has_loader;
}
