#include "supervisor/ptrace/park.h"

#include <string.h>

#include "base/monotonic.h"
#include "supervisor/notify/call.h"

struct parking {
	struct call_site call; /* the one that waits */
	bool is_retrying;      /* it has been sent back to that call, and no worker has it yet */
	int64_t deadline;
	bool is_listed;
	struct task *next;
};

TASK_LOCAL(struct parking, parking_of, NULL);

/* The tasks that are parked or have lately been, each with a reference. The tracer's alone. */
static struct task *sleepers;

bool park_note_call(struct task *task)
{
	const bool is_retry = parking_of(task)->is_retrying || stop_state_of(task) != STOP_RUNNING;

	parking_of(task)->is_retrying = false;
	stop_advance(task, ON_CALL);
	return is_retry;
}

static void begin_parking(struct task *task)
{
	scoped_lock(&task->serving);
	if (task_is_gone(task) || !stop_advance(task, ON_PARK_ANSWER))
		return;
	/* With a trap pending, the kernel takes this result as its own, and no program sees it. */
	ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	call_answer(task, RESTART_UNLESS_HANDLER_FORBIDS);
}

long park_request(struct task *task)
{
	/* A guest that has rewritten the loader can wait in the middle of an injected call. */
	if (!stop_advance(task, ON_DEFER))
		return -ENOSYS;
	stop_hand_to_tracer(task, begin_parking);
	return CALL_DEFERRED;
}

/* Returns how long it is to sleep on: -1 for as long as it takes, 0 if it sleeps no more. */
static int64_t check_sleeper(struct task *task, int64_t now)
{
	const int64_t left = parking_of(task)->deadline - now;

	scoped_lock(&task->serving);
	if (task_is_gone(task) || stop_state_of(task) != STOP_PARKED)
		return 0;
	if (!vfs_wait_over(&task->wait) && (!task->wait.retry_ms || left > 0))
		return task->wait.retry_ms ? left : -1;
	stop_advance(task, ON_WAIT_OVER);
	ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	return 0;
}

int park_wake_due(void)
{
	const int64_t now = monotonic_ms();
	int64_t timeout = -1;

	for (struct task **link = &sleepers; *link;) {
		struct task *task = *link;
		const int64_t left = check_sleeper(task, now);

		if (left == 0) {
			*link = parking_of(task)->next;
			parking_of(task)->is_listed = false;
			task_release(&task);
			continue;
		}
		if (left > 0 && (timeout < 0 || left < timeout))
			timeout = left;
		link = &parking_of(task)->next;
	}
	return (int)timeout;
}

static void put_to_sleep(struct task *task, struct registers *registers)
{
	struct parking *parking = parking_of(task);

	registers_set_sleep(registers, !narrowed_fate_of(SLEEP_CALL));
	registers_set_result(registers, RESTART_ALWAYS);
	stop_advance(task, ON_SLEEP);
	parking->deadline = monotonic_ms() + task->wait.retry_ms;
	if (parking->is_listed)
		return;
	parking->is_listed = true;
	parking->next = sleepers;
	sleepers = task_retain(task);
}

static void return_to_call(struct task *task, struct registers *registers)
{
	registers_set_call(registers, &parking_of(task)->call);
	registers_set_result(registers, RESTART_UNLESS_HANDLER_FORBIDS);
	stop_advance(task, ON_UNPARK);
	parking_of(task)->is_retrying = true;
}

static bool is_asleep(const struct task *task)
{
	return stop_state_of(task) == STOP_PARKED || stop_state_of(task) == STOP_WAKING;
}

void park_on_trap(struct task *task, bool may_sleep)
{
	const bool is_parking = stop_state_of(task) == STOP_PARKING;
	struct registers registers;

	if ((!is_parking && !is_asleep(task)) || registers_read(&task->tracee, &registers) < 0)
		return;
	if (is_parking)
		parking_of(task)->call = registers_call(&registers);
	if (is_parking && may_sleep && !vfs_wait_over(&task->wait))
		put_to_sleep(task, &registers);
	else
		return_to_call(task, &registers);
	registers_write(&task->tracee, &registers);
}

/* Whether the task is about to make its call again, or has, but no worker has taken it yet. */
static bool is_at_retry(const struct parking *parking, const struct registers *registers)
{
	const struct call_site *call = &parking->call;
	const struct call_site now = registers_call(registers);

	if (!parking->is_retrying || now.stack != call->stack ||
	    memcmp(now.arguments, call->arguments, sizeof(now.arguments)) != 0)
		return false;
	return registers_precede_call(registers, call) ||
	       (now.next == call->next && now.number == call->number &&
		registers_result(registers) == RESTART_UNLESS_HANDLER_FORBIDS);
}

bool park_on_signal(struct task *task, struct registers *registers)
{
	struct parking *parking = parking_of(task);

	if (stop_state_of(task) == STOP_PARKING)
		parking->call = registers_call(registers);
	else if (!is_asleep(task) && !is_at_retry(parking, registers))
		return false;
	return_to_call(task, registers);
	if (task->wait.no_restart)
		registers_set_result(registers, RESTART_UNLESS_HANDLED);
	if (task->wait.unseen || !vfs_wait_interrupt(&task->wait)) {
		registers_set_result(registers, RESTART_ALWAYS);
		parking->is_retrying = false;
	}
	return true;
}
