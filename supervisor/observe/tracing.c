#include "supervisor/observe/tracing.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "supervisor/observe/capture.h"
#include "supervisor/walls/embedded.h"
#include "supervisor/observe/stacks.h"

static struct trace_record begin_record(const struct task *task, enum record_kind kind)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (struct trace_record){.kind = kind,
				     .tid = task->tid,
				     .is_tentative = !task->image,
				     .time = (uint64_t)now.tv_sec * 1000000000 +
					     (uint64_t)now.tv_nsec};
}

static void send_record(struct task *task, const struct trace_record *record)
{
	scoped_writer tail = {0};

	wire_put_raw(&tail, record, sizeof(*record));
	if (record->kind == RECORD_ENTERED || record->kind == RECORD_LEFT)
		capture_arguments(task, record, &tail);
	if (record->kind == RECORD_ENTERED)
		stacks_take(task, &tail);
	sandbox_tell(task->sandbox, &(struct supervisor_event){.kind = EVENT_TRACED}, &tail);
}

static struct trace_record record_of_call(const struct task *task, enum record_kind kind)
{
	const struct call_site call = registers_call(&task->traced.entry);
	struct trace_record record = begin_record(task, kind);

	record.number = (int32_t)call.number;
	memcpy(record.arguments, call.arguments, sizeof(record.arguments));
	return record;
}

static enum call_verdict verdict_of(const struct task *task, const struct trace_record *record)
{
	if (task->traced.injected || task->traced.denied)
		return task->traced.injected ? VERDICT_INJECTED : VERDICT_DENIED;
	switch (syscall_verdict_for(record->number, record->arguments).action) {
	case SYSCALL_PASS:
		return VERDICT_PASSED;
	case SYSCALL_REFUSE:
		return VERDICT_REFUSED;
	case SYSCALL_TRACE:
		return VERDICT_CHECKED;
	default:
		return task->continued ? VERDICT_CHECKED : VERDICT_SERVED;
	}
}

void tracing_end_call(struct task *task, long result)
{
	if (!task->traced.is_open)
		return;

	struct trace_record record = record_of_call(task, RECORD_LEFT);

	record.result = result;
	record.verdict = verdict_of(task, &record);
	task->traced.is_open = false;
	task->traced.restart = 0;
	send_record(task, &record);
}

static bool is_cordons_own(const struct task *task, const struct call_site *call)
{
	if (!task->image)
		return call->number != SYS_execve;
	return task->parking.state == PARK_SLEEPING ||
	       call->next - task->image->loader_start < embedded_loader_size();
}

/* The supervisor has calls made again, which the program never learns of. */
static bool is_restart(const struct traced_call *traced, const struct call_site *call)
{
	const struct call_site before = registers_call(&traced->entry);

	return traced->restart && before.next == call->next && before.stack == call->stack &&
	       (before.number == call->number || call->number == SYS_restart_syscall);
}

static int injection_for(struct sandbox *sandbox, long number)
{
	const struct trace_plan *plan = &sandbox->plan->trace;
	int error = 0;

	for (uint32_t i = 0; i < plan->injection_count; i++) {
		const struct injection *injection = &plan->injections[i];

		if (injection->number == number &&
		    ++sandbox->injection_counts[i] >= injection->first &&
		    sandbox->injection_counts[i] <= injection->last)
			error = injection->error;
	}
	return error;
}

static bool is_shown(const struct trace_plan *plan, long number)
{
	return plan->is_on && (!plan->is_selective ||
			       (number >= 0 && number < SYSCALL_LIMIT && plan->selected[number]));
}

static void enter(struct task *task, struct registers registers)
{
	struct traced_call *traced = &task->traced;
	const struct call_site call = registers_call(&registers);

	traced->is_running = !is_cordons_own(task, &call);
	if (!traced->is_running || is_restart(traced, &call))
		return;
	tracing_end_call(task, traced->restart);
	*traced = (struct traced_call){
		.entry = registers,
		.is_running = true,
		.is_open = is_shown(&task->sandbox->plan->trace, call.number),
		.injected = task->image ? injection_for(task->sandbox, call.number) : 0};
	if (traced->is_open) {
		const struct trace_record record = record_of_call(task, RECORD_ENTERED);

		send_record(task, &record);
	}
	if (traced->injected) {
		registers_skip_call(&registers, -traced->injected);
		registers_write(task->tid, &registers);
	}
}

static void leave(struct task *task, struct registers registers)
{
	struct traced_call *traced = &task->traced;

	if (!traced->is_running)
		return;
	traced->is_running = false;
	/* The filter has answered the skipped call in its own way. */
	if (traced->injected) {
		registers_set_result(&registers, -traced->injected);
		registers_write(task->tid, &registers);
	}

	const long result = registers_result(&registers);

	traced->restart = result_is_restart(result) ? result : 0;
	if (!traced->restart)
		tracing_end_call(task, result);
}

/* Any stop cancels a request to stop, and these two would otherwise lose theirs. */
static bool awaits_trap(const struct task *task)
{
	const struct parking *parking = &task->parking;

	return task->detention.state == DETENTION_WANTED || parking->state == PARK_INTERRUPTING ||
	       (parking->state == PARK_SLEEPING && !parking->listed);
}

void tracing_on_call_stop(struct task *task)
{
	struct __ptrace_syscall_info info;
	struct registers registers;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info) < 0 ||
	    registers_read(task->tid, &registers) < 0)
		return;
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY) {
		leave(task, registers);
	} else {
		if (info.arch != NATIVE_AUDIT_ARCH)
			registers_skip_call(&registers, -ENOSYS);
		enter(task, registers);
	}
	if (awaits_trap(task))
		ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
}

void tracing_on_signal(struct task *task, int signal)
{
	const struct trace_plan *plan = &task->sandbox->plan->trace;
	siginfo_t info = {0};

	if (!plan->is_on || !signal || !task->image)
		return;
	tracing_end_call(task, task->traced.restart);
	ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info);

	struct trace_record record = begin_record(task, RECORD_SIGNALLED);

	record.number = signal;
	record.result = info.si_code;
	record.arguments[0] = info.si_code <= 0 || signal == SIGCHLD ? (uint64_t)info.si_pid : 0;
	send_record(task, &record);
}

void tracing_on_end(struct task *task, int status)
{
	if (!task->sandbox->plan->trace.is_on || !task->image)
		return;

	struct trace_record record = begin_record(task, RECORD_ENDED);

	record.result = status;
	send_record(task, &record);
}
