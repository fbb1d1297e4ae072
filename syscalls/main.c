/*
 * cordon-supervisor's main(), and dispatch, which leads each call to its handler. This file sits
 * above the handlers and supervisor/, and hands the supervisor what it needs of syscalls/.
 */
#include "supervisor/observe/attempts.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/start.h"
#include "syscalls/handlers/handlers.h"
#include "syscalls/table/table.h"

#define SERVE(call, list, why)                                                    \
	static long run_##call(struct task *task, const uint64_t raw[6])          \
	{                                                                         \
		const union {                                                     \
			uint64_t raw[6];                                          \
			struct call##_args named;                                 \
		} arguments = {{raw[0], raw[1], raw[2], raw[3], raw[4], raw[5]}}; \
                                                                                  \
		return sys_##call(task, &arguments.named);                        \
	}
#include "syscalls/table/table.def"
#undef SERVE

static long (*const handlers[SYSCALL_LIMIT])(struct task *, const uint64_t[6]) = {
#define SERVE(call, list, why) [SYS_##call] = run_##call,
#include "syscalls/table/table.def"
};

static long dispatch(struct task *task, long number, const uint64_t arguments[6])
{
	const struct syscall_verdict verdict =
		syscall_verdict_under(&supervisor.plan->narrowing, number, arguments);
	/* Under --memory, some calls that could pass come here, so that what they make counts. */
	const bool is_metered = verdict.action == SYSCALL_PASS && supervisor.plan->limits.memory;
	const enum syscall_action action = is_metered ? SYSCALL_CONTINUE : verdict.action;

	if (verdict.is_noted) {
		evidence_note_refusal(task, number, verdict.error, true);
		return -verdict.error;
	}
	if ((action != SYSCALL_SERVE && action != SYSCALL_CONTINUE) || !handlers[number])
		return -ENOSYS;

	long result = handlers[number](task, arguments);

	if (result == CALL_CONTINUE && narrowed_fate_of(number)) {
		evidence_note_refusal(task, number, ENOSYS, true);
		return -ENOSYS;
	}
	if (result == CALL_CONTINUE && action != SYSCALL_CONTINUE)
		abort();
	attempts_note_result(task, number, result);
	return result;
}

static void task_ended(struct task *task)
{
	ptrace_task_ended(task);
	if (task->tid == task->pid)
		ipc_process_ended(task);
}

int main(void)
{
	static const struct syscall_service calls = {syscall_table, syscall_verdict_under, dispatch,
						     task_ended};

	supervisor_run(&calls);
}
