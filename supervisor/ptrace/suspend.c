#include "supervisor/ptrace/suspend.h"

#include <signal.h>

#include "base/monotonic.h"
#include "supervisor/ptrace/park.h"
#include "supervisor/tracer.h"

static bool is_stopping(const struct task *task)
{
	return !task->gone && (task->detention.state == DETENTION_WANTED ||
			       task->detention.state == DETENTION_ENTERING ||
			       task->detention.state == DETENTION_LEAVING);
}

void detain_begin(struct task *task)
{
	/* Until the loader has called, there is no instruction to make calls with. */
	if (task->gone || task->in_exec || task->detention.state != DETENTION_NONE ||
	    !task->image || !task->image->call_instruction)
		return;
	task->detention.state = DETENTION_WANTED;
	ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
}

bool detain_await(struct task *task, int64_t deadline)
{
	while (is_stopping(task) && monotonic_ms() < deadline &&
	       tracer_turn(task->sandbox, deadline))
		continue;
	return !task->gone && task->detention.state == DETENTION_STOPPED;
}

static int borrow(struct task *task)
{
	struct detention *detention = &task->detention;
	const uint64_t all = UINT64_MAX;

	if (detention->borrowed)
		return 0;
	if (registers_read(task->tid, &detention->registers) < 0 ||
	    ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(all), &detention->mask) < 0 ||
	    ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(all), &all) < 0)
		return -ESRCH;
	detention->borrowed = true;
	return 0;
}

static long call_once(struct task *task, const struct call_site *call)
{
	struct registers registers = task->detention.registers;

	registers_prepare_call(&registers, call);
	if (registers_write(task->tid, &registers) < 0)
		return -ESRCH;
	task->detention.state = DETENTION_ENTERING;
	ptrace(PTRACE_SYSCALL, task->tid, 0, 0);
	if (!detain_await(task, INT64_MAX) || registers_read(task->tid, &registers) < 0)
		return -ESRCH;
	return registers_result(&registers);
}

long detain_call(struct task *task, long number, const uint64_t arguments[6])
{
	struct call_site call = {.number = number, .next = task->image->call_instruction};
	long result;

	if (task->gone || task->detention.state != DETENTION_STOPPED || borrow(task) < 0)
		return -ESRCH;
	for (int i = 0; i < 6; i++)
		call.arguments[i] = arguments[i];
	do
		result = call_once(task, &call);
	while (result == RESTART_UNLESS_HANDLER_FORBIDS);
	return result;
}

void detain_set_result(struct task *task, long result)
{
	if (!task->gone && task->detention.state == DETENTION_STOPPED && borrow(task) == 0)
		registers_set_result(&task->detention.registers, result);
}

long detain_divert(struct task *task, uint64_t code)
{
	struct registers *registers = &task->detention.registers;

	if (borrow(task) == 0 && registers_result(registers) == RESTART_ALWAYS)
		registers_divert(registers, code);
	return registers_result(registers);
}

void detain_end(struct task *task)
{
	struct detention *detention = &task->detention;
	bool stopped = detention->state == DETENTION_STOPPED && !task->gone;

	if (task->errand.accepted || detention->holder)
		return;
	if (stopped && detention->borrowed) {
		registers_write(task->tid, &detention->registers);
		ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(detention->mask), &detention->mask);
	}
	detention->state = DETENTION_NONE;
	detention->borrowed = false;
	/* The next stop is an ordinary one, from which the kernel restarts an interrupted call. */
	if (stopped) {
		ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
		ptrace(PTRACE_CONT, task->tid, 0, 0);
	}
}

static void on_stop_in_call(struct task *task, int event, int signal)
{
	struct detention *detention = &task->detention;

	if (signal == SYSCALL_STOP && detention->state == DETENTION_LEAVING) {
		detention->state = DETENTION_STOPPED;
		return;
	}
	if (signal == SYSCALL_STOP)
		detention->state = DETENTION_LEAVING;
	else if (event != PTRACE_EVENT_STOP && (event != 0 || signal != SIGSTOP))
		kill(task->pid, SIGKILL); /* it has damaged the loader, or trapped the call */
	ptrace(PTRACE_SYSCALL, task->tid, 0, event == 0 && signal == SIGSTOP ? (long)SIGSTOP : 0);
}

bool detain_on_stop(struct task *task, int event, int signal)
{
	struct detention *detention = &task->detention;

	if (detention->state == DETENTION_ENTERING || detention->state == DETENTION_LEAVING) {
		on_stop_in_call(task, event, signal);
		return true;
	}
	if (detention->state != DETENTION_WANTED || event != PTRACE_EVENT_STOP)
		return false;
	park_on_trap(task, true);
	detention->state = DETENTION_STOPPED;
	return true;
}

void detain_after_stop(struct task *task)
{
	if (task->detention.state != DETENTION_WANTED)
		return;
	task->detention.state = DETENTION_NONE;
	detain_begin(task);
}
