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

static bool has_loader(const struct task *task)
{
	return task->loaded && task->loaded->call_instruction;
}

static long send_to_loader(struct request *request)
{
	struct task *task = request->caller;

	return task->filtered ? RESTART_ALWAYS
			      : suspend_divert(task, task->loaded->call_instruction + EMULATION_AT);
}

long emulate(struct task *task, long otherwise)
{
	if (*is_emulating(task) || task->filtered || !has_loader(task))
		return otherwise;
	return request_submit(task, send_to_loader, NULL) == CALL_DEFERRED ? CALL_DEFERRED
									   : otherwise;
}

bool emulate_at_stop(struct task *task, struct registers *registers)
{
	if (has_loader(task))
		registers_divert(registers, task->loaded->call_instruction + EMULATION_AT);
	else
		registers_skip_call(registers, -ENOSYS);
	return has_loader(task);
}

bool emulate_rest(struct task *task, struct registers *registers)
{
	const uint64_t done = (uint64_t)registers_result(registers);
	struct call_site call = registers_call(registers);

	if (call.arguments[5] == UNTRAPPED_MARK || task->filtered || !has_loader(task))
		return false;
	call.arguments[0] = done << 32 | (uint32_t)call.arguments[0] | EMULATION_REST;
	registers_set_call(registers, &call);
	return emulate_at_stop(task, registers);
}
