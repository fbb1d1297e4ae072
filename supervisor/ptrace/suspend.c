#include "supervisor/ptrace/suspend.h"

#include <string.h>

#include "supervisor/ptrace/park.h"

struct suspension {
	atomic_uint reasons;
	bool has_saved;
	struct registers saved_registers; /* what the thread is to go on with */
	uint64_t saved_mask;
	struct call_site injected;
	long result;
};

TASK_LOCAL(struct suspension, suspension_of, NULL);

bool suspend_begin(struct task *task, enum suspend_reason reason)
{
	/* Until the loader has called, there is no instruction to make calls with. */
	if (task_is_gone(task) || stop_state_of(task) == STOP_EXECING ||
	    (reason != SUSPEND_FOR_PAUSE && (!task->loaded || !task->loaded->call_instruction)))
		return false;
	if (atomic_fetch_or(&suspension_of(task)->reasons, reason) == 0)
		ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	return true;
}

void suspend_end(struct task *task, enum suspend_reason reason)
{
	struct suspension *suspension = suspension_of(task);

	suspension->reasons &= ~(unsigned)reason;
	if (suspension->reasons != 0 || task_is_gone(task) || !stop_advance(task, ON_RESUME))
		return;
	if (suspension->has_saved) {
		registers_write(&task->tracee, &suspension->saved_registers);
		ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(uint64_t), &suspension->saved_mask);
	}
	suspension->has_saved = false;
	/* The next stop is an ordinary one, from which the kernel restarts an interrupted call. */
	ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	ptrace(PTRACE_CONT, task->tid, 0, 0);
}

bool suspend_is_wanted(const struct task *task, enum suspend_reason reason)
{
	return suspension_of(task)->reasons & reason;
}

bool suspend_is_pending(const struct task *task)
{
	const enum stop_state state = stop_state_of(task);

	return suspension_of(task)->reasons && !task_is_gone(task) && state != STOP_SUSPENDED &&
	       state != STOP_EXECING;
}

bool task_is_suspended(const struct task *task)
{
	return !task_is_gone(task) && stop_state_of(task) == STOP_SUSPENDED;
}

/* Saves the registers of a suspended thread and blocks its signals, unless that has been done. */
static bool save_context(struct task *task)
{
	struct suspension *suspension = suspension_of(task);
	const uint64_t all = UINT64_MAX;

	if (!task_is_suspended(task))
		return false;
	if (!suspension->has_saved)
		suspension->has_saved =
			registers_read(&task->tracee, &suspension->saved_registers) == 0 &&
			ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(all),
			       &suspension->saved_mask) == 0 &&
			ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(all), &all) == 0;
	return suspension->has_saved;
}

static void start_injected_call(struct task *task)
{
	struct registers registers = suspension_of(task)->saved_registers;

	registers_prepare_call(&registers, &suspension_of(task)->injected);
	if (registers_write(&task->tracee, &registers) == 0 && stop_advance(task, ON_INJECT))
		ptrace(PTRACE_SYSCALL, task->tid, 0, 0);
}

void inject_call(struct task *task, long number, const uint64_t arguments[6])
{
	struct suspension *suspension = suspension_of(task);

	suspension->result = -ESRCH;
	suspension->injected =
		(struct call_site){.number = number, .next = task->loaded->call_instruction};
	memcpy(suspension->injected.arguments, arguments, sizeof(suspension->injected.arguments));
	if (save_context(task))
		start_injected_call(task);
}

long inject_result(const struct task *task)
{
	return suspension_of(task)->result;
}

void suspend_set_result(struct task *task, long result)
{
	if (save_context(task))
		registers_set_result(&suspension_of(task)->saved_registers, result);
}

long suspend_divert(struct task *task, uint64_t code)
{
	struct registers *registers = &suspension_of(task)->saved_registers;

	if (save_context(task) && result_is_restart(registers_result(registers)))
		registers_divert(registers, code);
	return registers_result(registers);
}

const struct registers *suspend_saved_registers(const struct task *task)
{
	return &suspension_of(task)->saved_registers;
}

static void finish_injected_call(struct task *task)
{
	struct registers registers;

	if (registers_read(&task->tracee, &registers) < 0)
		return;
	if (registers_result(&registers) == RESTART_UNLESS_HANDLER_FORBIDS)
		start_injected_call(task);
	else
		suspension_of(task)->result = registers_result(&registers);
}

static void on_stop_in_call(struct task *task, int event, int signal)
{
	const bool is_sigstop = event == 0 && signal == SIGSTOP;

	if (signal == SYSCALL_STOP)
		stop_advance(task, ON_SYSCALL_STOP);
	else if (event != PTRACE_EVENT_STOP && !is_sigstop)
		kill(task->pid, SIGKILL); /* it has damaged the loader, or trapped the call */
	if (stop_state_of(task) == STOP_SUSPENDED)
		finish_injected_call(task);
	else
		ptrace(PTRACE_SYSCALL, task->tid, 0, is_sigstop ? (long)SIGSTOP : 0);
}

bool suspend_on_stop(struct task *task, int event, int signal)
{
	if (stop_state_of(task) == STOP_ENTERING || stop_state_of(task) == STOP_LEAVING) {
		on_stop_in_call(task, event, signal);
		return true;
	}
	if (event != PTRACE_EVENT_STOP || !suspend_is_pending(task))
		return false;
	park_on_trap(task, false);
	return stop_advance(task, ON_SUSPEND);
}
