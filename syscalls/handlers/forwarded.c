#include "syscalls/handlers/forwarded.h"

#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/monotonic.h"
#include "supervisor/guest/needs.h"

static atomic_uint wait_queues[IPC_WAIT_QUEUES];
static atomic_bool may_have_undos;

static bool has_waited(const struct task *task)
{
	return (uintptr_t)task->wait.word - (uintptr_t)wait_queues < sizeof(wait_queues);
}

static long begin_wait(struct task *task, atomic_uint *queue, int64_t timeout_ms, int detail)
{
	const int64_t now = monotonic_ms();
	/* The clock is cut to milliseconds, and a time-out must not come early. */
	const int64_t deadline = has_waited(task) ? task->wait.deadline : now + timeout_ms + 1;

	if (timeout_ms >= 0 && deadline <= now)
		return -EAGAIN;
	vfs_wait_cancel(&task->wait);
	task->wait.word = queue;
	task->wait.seen = *queue;
	task->wait.no_restart = true;
	task->wait.deadline = deadline;
	task->wait.detail = detail;
	if (timeout_ms >= 0)
		task->wait.retry_ms = (unsigned)MIN(deadline - now, INT_MAX);
	return 0;
}

/* A task that is busy with a call is not waiting at this moment. */
static long count_waiters(const atomic_uint *queue, int64_t detail)
{
	long count = 0;

	for_each_task(each, TASKS_ALL) {
		if (!lock_try(&each.task->serving))
			continue;
		count += each.task->wait.word == queue && each.task->wait.detail == detail;
		lock_release(&each.task->serving);
	}
	return count;
}

int64_t forwarded_meet_need(void *task, struct emulator_frame need, const void *data,
			    struct wire_writer *out)
{
	atomic_uint *queue = &wait_queues[need.place % IPC_WAIT_QUEUES];
	struct wire_reader in = {data, need.size, false};

	switch (need.kind) {
	case NEED_THREADS:
		scheduling_list_threads(out);
		return 0;
	case NEED_SCHEDULING:
		wire_put_raw(out, data, need.size);
		return out->size == sizeof(struct scheduling_data)
			       ? scheduling_call((pid_t)need.place, need.value, (void *)out->data)
			       : -EINVAL;
	case NEED_WAIT:
		return begin_wait(task, queue, MIN(need.value, INT64_MAX / 2),
				  (int)wire_get_u32(&in));
	case NEED_WAKE:
		++*queue;
		tracer_wake();
		return 0;
	case NEED_WAITERS:
		return count_waiters(queue, need.value);
	case NEED_SEGMENT:
		return ipc_set_segment(need.place, (uint64_t)need.value);
	case NEED_ATTACHMENTS:
		ipc_list_attachments(out);
		return 0;
	default:
		return guest_meet_need(task, need, data, out);
	}
}

static int64_t ask(struct task *task, long number, const struct emulated_call *call)
{
	const struct credentials *own = task_credentials(task);
	scoped_writer request = {0};

	wire_put_raw(&request, call, sizeof(*call));
	wire_put_raw(&request, own, credentials_size(own));
	return emulator_ask((struct emulator_question){{EMULATOR_CALL, .value = number},
						       request.data,
						       request.size,
						       forwarded_meet_need,
						       task},
			    NULL);
}

long forward_call(struct task *task, long number, const void *arguments, size_t size)
{
	struct emulated_call call = {
		.pid = task->pid, .tid = task->tid, .has_waited = has_waited(task)};

	memcpy(call.arguments, arguments, size);
	if (number == SYS_semtimedop)
		may_have_undos = true;

	const int64_t result = ask(task, number, &call);

	if (result == VFS_WAIT && has_waited(task))
		return VFS_WAIT;
	if (has_waited(task))
		vfs_wait_cancel(&task->wait);
	/* The helper is not to choose any other of base/results.h. */
	return result < -EHWPOISON ? -EIO : result;
}

void ipc_process_ended(struct task *task)
{
	if (may_have_undos)
		ask(task, SYS_exit_group, &(struct emulated_call){.pid = task->pid});
}

#undef FORWARD
#define SERVE(call, list, why)
#define FORWARD(call, list, why)                                            \
	long sys_##call(struct task *task, const struct call##_args *args)  \
	{                                                                   \
		return forward_call(task, SYS_##call, args, sizeof(*args)); \
	}
#include "syscalls/table/table.def"
