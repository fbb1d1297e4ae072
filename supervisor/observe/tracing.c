#include "supervisor/observe/tracing.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/monotonic.h"
#include "protocol/loader.h"
#include "protocol/trace_record.h"
#include "supervisor/guest/memory.h"
#include "supervisor/guest/needs.h"
#include "supervisor/notify/call.h"
#include "supervisor/observe/stacks.h"
#include "supervisor/ptrace/stop.h"

/* The call that a task is in. */
struct traced_call {
	struct registers entry;
	bool is_running; /* between the two stops of a call that is not cordon's own */
	bool is_open;	 /* its start has been reported, and its end has not */
	long restart;	 /* the kernel's mark, if it is to be made again; else 0 */
	int injected;	 /* an errno */
	bool denied;
};

TASK_LOCAL(struct traced_call, traced_call_of, NULL);

static uint64_t injection_counts[MOST_INJECTIONS];

bool tracing_stops_calls(void)
{
	return supervisor.plan->trace.is_on || host_fd_valid(supervisor.plan->unwinder);
}

void tracing_note_denial(struct task *task)
{
	traced_call_of(task)->denied = true;
}

void tracing_note_diverted(struct task *task, bool is_diverted)
{
	traced_call_of(task)->is_running &= !is_diverted;
}

void tracing_take_stack(struct task *task, struct wire_writer *out)
{
	stacks_take(supervisor.plan->unwinder, task, &traced_call_of(task)->entry, out);
}

static struct trace_record begin_record(const struct task *task, enum record_kind kind)
{
	return (struct trace_record){.kind = kind,
				     .pid = task->pid,
				     .tid = task->tid,
				     .is_tentative = !task->loaded,
				     .time = clock_ns(CLOCK_MONOTONIC)};
}

/* It is for show: nothing is decided by it. Returns false if there is nothing to show. */
static bool put_argument(struct task *task, const struct trace_record *record, int index,
			 struct wire_writer *out)
{
	static char bytes[MOST_CAPTURED_BYTES]; /* too large for a stack; only the tracer uses it */
	const struct trace_plan *plan = &supervisor.plan->trace;
	const struct syscall_argument *argument =
		&syscall_arguments(&supervisor.calls->table[record->number])[index];
	const struct captured_shape *shape = &plan->shapes[argument->shape];
	const struct guest_ptr from = {record->arguments[index]};
	const uint64_t next = index < 5 ? record->arguments[index + 1] : 0;
	const struct capture_request request = {
		argument->shape,    from.addr,	      next,
		plan->buffer_bytes, plan->word_bytes, plan->list_items};
	size_t size = MIN(shape->most, shape->up_to_next ? next : SIZE_MAX);

	if (shape_is_result(argument->shape) != (record->kind == RECORD_LEFT))
		return false;
	if (shape->is_indirect)
		return emulator_append((struct emulator_question){{.kind = EMULATOR_CAPTURE},
								  &request,
								  sizeof(request),
								  guest_meet_need,
								  task},
				       out) == 0;
	if (shape->up_to_result)
		size = MIN(size, (size_t)record->result);

	const int length = argument->kind == ARGUMENT_PATH
				   ? guest_copy_string(task, from, bytes, PATH_MAX)
				   : guest_read(task, bytes, from, size);

	if (argument->kind == ARGUMENT_PATH)
		size = length < 0 ? PATH_MAX : (size_t)length + 1;
	wire_put_bytes(out, bytes, length < 0 && length != -ENAMETOOLONG ? 0 : size);
	return true;
}

static void send_record(struct task *task, const struct trace_record *record)
{
	scoped_writer tail = {0};

	wire_put_raw(&tail, record, sizeof(*record));
	for (int i = 0; i < 6 && (record->kind == RECORD_ENTERED || record->kind == RECORD_LEFT);
	     i++) {
		if ((uint32_t)record->number >= SYSCALL_LIMIT || record->result < 0 ||
		    !put_argument(task, record, i, &tail))
			wire_put_bytes(&tail, "", 0);
	}
	if (record->kind == RECORD_ENTERED)
		tracing_take_stack(task, &tail);
	launcher_send(&(struct supervisor_event){.kind = EVENT_TRACED}, &tail);
}

static struct trace_record record_of_call(const struct task *task, enum record_kind kind)
{
	const struct call_site call = registers_call(&traced_call_of(task)->entry);
	struct trace_record record = begin_record(task, kind);

	record.number = (int32_t)call.number;
	memcpy(record.arguments, call.arguments, sizeof(record.arguments));
	return record;
}

static enum call_verdict verdict_of(const struct task *task)
{
	if (traced_call_of(task)->injected || traced_call_of(task)->denied)
		return traced_call_of(task)->injected ? VERDICT_INJECTED : VERDICT_DENIED;
	return call_was_continued(task) ? VERDICT_CHECKED : VERDICT_SERVED;
}

void tracing_end_call(struct task *task, long result)
{
	if (!traced_call_of(task)->is_open)
		return;

	struct trace_record record = record_of_call(task, RECORD_LEFT);

	record.result = result;
	record.verdict = verdict_of(task);
	traced_call_of(task)->is_open = false;
	traced_call_of(task)->restart = 0;
	send_record(task, &record);
}

static bool is_cordons_own(const struct task *task, const struct call_site *call)
{
	if (!task->loaded)
		return call->number != SYS_execve;
	return stop_state_of(task) == STOP_PARKED || stop_state_of(task) == STOP_WAKING ||
	       call->next - task->loaded->loader_start < supervisor.plan->loader_size;
}

/* The supervisor has calls made again, which the program never learns of. */
static bool is_restart(const struct traced_call *traced, const struct call_site *call)
{
	const struct call_site before = registers_call(&traced->entry);

	return traced->restart && before.next == call->next && before.stack == call->stack &&
	       (before.number == call->number || call->number == SYS_restart_syscall);
}

static int injection_for(long number)
{
	int error = 0;

	for (uint32_t i = 0; i < supervisor.plan->trace.injection_count; i++) {
		const struct injection *injection = &supervisor.plan->trace.injections[i];

		if (injection->number == number && ++injection_counts[i] >= injection->first &&
		    injection_counts[i] <= injection->last)
			error = injection->error;
	}
	return error;
}

static bool is_shown(long number)
{
	return supervisor.plan->trace.is_on &&
	       (!supervisor.plan->trace.is_selective ||
		(number >= 0 && number < SYSCALL_LIMIT && supervisor.plan->trace.selected[number]));
}

static void enter(struct task *task, struct registers registers)
{
	struct traced_call *traced = traced_call_of(task);
	const struct call_site call = registers_call(&registers);

	traced->is_running = !is_cordons_own(task, &call);
	if (!traced->is_running && call.number == EMULATION_END_CALL &&
	    call.arguments[1] == UNTRAPPED_MARK)
		tracing_end_call(task, (long)call.arguments[0]);
	if (!traced->is_running || is_restart(traced, &call))
		return;
	tracing_end_call(task, traced->restart);
	*traced = (struct traced_call){.entry = registers,
				       .is_running = true,
				       .is_open = is_shown(call.number),
				       .injected = task->loaded ? injection_for(call.number) : 0};
	if (traced->is_open) {
		const struct trace_record record = record_of_call(task, RECORD_ENTERED);

		send_record(task, &record);
	}
	if (traced->injected) {
		registers_skip_call(&registers, -traced->injected);
		registers_write(&task->tracee, &registers);
	}
}

static void leave(struct task *task, struct registers registers)
{
	struct traced_call *traced = traced_call_of(task);

	if (!traced->is_running)
		return;
	traced->is_running = false;
	/* The filter has answered the skipped call in its own way. */
	if (traced->injected) {
		registers_set_result(&registers, -traced->injected);
		registers_write(&task->tracee, &registers);
	}

	const long result = registers_result(&registers);

	traced->restart = result_is_restart(result) ? result : 0;
	if (!traced->restart)
		tracing_end_call(task, result);
}

void tracing_on_call_stop(struct task *task)
{
	struct __ptrace_syscall_info info;
	struct registers registers;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info) < 0 ||
	    registers_read(&task->tracee, &registers) < 0)
		return;
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY) {
		leave(task, registers);
	} else {
		if (info.arch != NATIVE_AUDIT_ARCH)
			registers_skip_call(&registers, -ENOSYS);
		enter(task, registers);
	}
}

void tracing_on_signal(struct task *task, int signal)
{
	siginfo_t info = {0};

	if (!supervisor.plan->trace.is_on || !signal || !task->loaded)
		return;
	tracing_end_call(task, traced_call_of(task)->restart);
	ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info);

	struct trace_record record = begin_record(task, RECORD_SIGNALLED);

	record.number = signal;
	record.result = info.si_code;
	record.arguments[0] = info.si_code <= 0 || signal == SIGCHLD ? (uint64_t)info.si_pid : 0;
	send_record(task, &record);
}

void tracing_on_end(struct task *task, int status)
{
	if (!supervisor.plan->trace.is_on || !task->loaded)
		return;

	struct trace_record record = begin_record(task, RECORD_ENDED);

	record.result = status;
	send_record(task, &record);
}
