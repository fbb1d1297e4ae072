#include "supervisor/ptrace/park.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/monotonic.h"
#include "base/scoped.h"
#include "supervisor/notify/call.h"

void park_request(struct task *task)
{
	struct sandbox *sandbox = task->sandbox;
	struct parking *parking = &task->parking;

	parking->state = PARK_REQUESTED;
	parking->notification = task->notification;
	task->references++;
	parking->next_request = sandbox->park_requests;
	while (!atomic_compare_exchange_weak(&sandbox->park_requests, &parking->next_request, task))
		continue;
	sandbox_ring(sandbox);
}

static void begin_parking(struct task *task)
{
	struct parking *parking = &task->parking;

	scoped_lock(&task->serving);
	if (task->gone)
		return;
	/* With a stop pending, the kernel takes this result as its own, and no program sees it. */
	ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	notify_answer(task->sandbox, parking->notification, RESTART_UNLESS_HANDLER_FORBIDS);
	parking->state = PARK_INTERRUPTING;
}

static void take_requests(struct sandbox *sandbox)
{
	struct task *next = atomic_exchange(&sandbox->park_requests, NULL);

	while (next) {
		scoped_task task = next;

		next = task->parking.next_request;
		begin_parking(task);
	}
}

/* Returns how long it is to sleep on: -1 for as long as it takes, 0 if it sleeps no more. */
static int64_t check_sleeper(struct task *task, int64_t now)
{
	struct parking *parking = &task->parking;

	scoped_lock(&task->serving);
	if (task->gone || parking->state != PARK_SLEEPING)
		return 0;
	if (vfs_wait_over(&task->wait) || (task->wait.retry_ms && now >= parking->deadline)) {
		ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
		return 0;
	}
	return task->wait.retry_ms ? parking->deadline - now : -1;
}

int park_service(struct sandbox *sandbox)
{
	int64_t now = monotonic_ms();
	int64_t timeout = -1;

	take_requests(sandbox);
	for (struct task **link = &sandbox->parked; *link;) {
		struct task *task = *link;
		int64_t left = check_sleeper(task, now);

		if (left == 0) {
			*link = task->parking.next_parked;
			task->parking.listed = false;
			task_release(&task);
			continue;
		}
		if (left > 0 && (timeout < 0 || left < timeout))
			timeout = left;
		link = &task->parking.next_parked;
	}
	return (int)timeout;
}

static void put_to_sleep(struct task *task, struct registers *registers)
{
	struct parking *parking = &task->parking;
	struct call_site sleep = parking->call;

	sleep.number = SYS_pause;
	registers_set_call(registers, &sleep);
	registers_set_result(registers, RESTART_ALWAYS);
	parking->state = PARK_SLEEPING;
	parking->deadline = monotonic_ms() + task->wait.retry_ms;
	if (parking->listed)
		return;
	parking->listed = true;
	parking->next_parked = task->sandbox->parked;
	task->sandbox->parked = task;
	task->references++;
}

static void return_to_call(struct task *task, struct registers *registers)
{
	registers_set_call(registers, &task->parking.call);
	registers_set_result(registers, RESTART_UNLESS_HANDLER_FORBIDS);
	task->parking.state = PARK_RETRYING;
}

void park_on_trap(struct task *task, bool group_stop)
{
	struct parking *parking = &task->parking;
	struct registers registers;

	if ((parking->state != PARK_INTERRUPTING && parking->state != PARK_SLEEPING) ||
	    registers_read(task->tid, &registers) < 0)
		return;
	if (parking->state == PARK_INTERRUPTING)
		parking->call = registers_call(&registers);
	if (parking->state == PARK_INTERRUPTING && !group_stop && !vfs_wait_over(&task->wait))
		put_to_sleep(task, &registers);
	else
		return_to_call(task, &registers);
	registers_write(task->tid, &registers);
}

/* Whether the task is about to make its call again, or has, but no worker has taken it yet. */
static bool is_retrying(const struct parking *parking, const struct registers *registers)
{
	const struct call_site *call = &parking->call;
	struct call_site now = registers_call(registers);
	long result = registers_result(registers);

	if (parking->state != PARK_RETRYING || now.stack != call->stack ||
	    memcmp(now.arguments, call->arguments, sizeof(now.arguments)) != 0)
		return false;
	if (now.next == call->next)
		return now.number == call->number && result == RESTART_UNLESS_HANDLER_FORBIDS;
	return now.next == call->next - SYSCALL_INSTRUCTION_BYTES && result == call->number;
}

bool park_on_signal(struct task *task, struct registers *registers)
{
	struct parking *parking = &task->parking;

	if (parking->state == PARK_INTERRUPTING)
		parking->call = registers_call(registers);
	else if (parking->state != PARK_SLEEPING && !is_retrying(parking, registers))
		return false;
	return_to_call(task, registers);
	if (task->wait.no_restart)
		registers_set_result(registers, RESTART_UNLESS_HANDLED);
	if (task->wait.unseen || !vfs_wait_interrupt(&task->wait)) {
		registers_set_result(registers, RESTART_ALWAYS);
		parking->state = PARK_NONE;
	}
	return true;
}
