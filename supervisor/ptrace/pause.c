#include "supervisor/ptrace/pause.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "arch/syscalls.h"
#include "base/monotonic.h"
#include "base/seqpacket.h"
#include "protocol/pause.h"
#include "supervisor/ptrace/suspend.h"
#include "supervisor/runtime/context.h"
#include "vfs/vfs.h"

enum {
	PATIENCE_MS = 100, /* after that, /proc is asked why a thread has not stopped */
	RETRY_MS = 2,
};

static struct {
	struct host_fd socket;
	int64_t deadline;	       /* or 0 if no guest is to stop */
	VECTOR(struct task *) threads; /* those that were asked to stop, each with a reference */
} pausing = {.socket = {-1}};

void pause_begin(struct host_fd socket, bool stops_guests)
{
	pausing.socket = socket;
	pausing.deadline = stops_guests ? monotonic_ms() + PATIENCE_MS : 0;
}

bool pause_is_under_way(void)
{
	return host_fd_valid(pausing.socket);
}

/*
 * A thread that waits in vfork, or has ended, never stops, and writes nothing meanwhile. Any other
 * call is waited for, since a write that lands in the pause could change what has been checked.
 */
static bool is_stuck(struct task *thread)
{
	scoped_free char *call = NULL;

	if (monotonic_ms() < pausing.deadline)
		return false;
	if (task_read_proc(thread, "syscall", &call) <= 0)
		return true;

	const long number = strtol(call, NULL, 10); /* -1 for none; see proc(5) */

	return number < 0 || syscall_modern_form(number) == SYS_clone || number == SYS_exit;
}

/* An exec ends in a stop that only the tracer can lift. */
static bool is_still(struct task *thread)
{
	return task_is_suspended(thread) || stop_state_of(thread) == STOP_EXECING ||
	       is_stuck(thread);
}

/* Returns whether all have stopped. Until they have, they can have children. */
static bool suspend_guests(void)
{
	bool is_complete = true;

	for_each_task(each, TASKS_ALL) {
		struct task *thread = each.task;

		if (thread->pid == supervisor.init)
			continue;
		if (!suspend_is_wanted(thread, SUSPEND_FOR_PAUSE) &&
		    suspend_begin(thread, SUSPEND_FOR_PAUSE) &&
		    !vector_push(&pausing.threads, task_retain(thread)))
			abort();
		is_complete = is_complete && is_still(thread);
	}
	return is_complete;
}

/* The layer on the disk is whole, but a tree that could not be reloaded must serve nobody. */
static void hold_still(void)
{
	struct pause_answer answer = {0};
	unsigned words = 0;
	uint8_t word = 0;

	answer.error = vfs_pause(&answer.first_id);
	seqpacket_send(pausing.socket, &answer, sizeof(answer), NULL, 0);
	if (answer.error < 0)
		return;
	while (seqpacket_receive(pausing.socket, &word, sizeof(word), NULL, 0) > 0)
		words |= word;
	if (vfs_resume(words) < 0)
		abort();
}

static bool is_given_up(void)
{
	return poll(&(struct pollfd){.fd = pausing.socket.raw}, 1, 0) > 0;
}

int pause_advance(void)
{
	if (!pause_is_under_way())
		return -1;
	if (pausing.deadline && !suspend_guests() && !is_given_up())
		return RETRY_MS;
	hold_still();
	vector_for_each(thread, &pausing.threads) {
		suspend_end(*thread, SUSPEND_FOR_PAUSE);
		task_release(thread);
	}
	vector_clear(&pausing.threads);
	host_fd_close(&pausing.socket);
	return 0;
}
