#include "supervisor/observe/crashes.h"

#include "arch/core_file.h"
#include "base/monotonic.h"
#include "protocol/crash.h"
#include "supervisor/observe/stacks.h"
#include "supervisor/ptrace/restart.h"
#include "supervisor/ptrace/suspend.h"

TASK_LOCAL(int, held_signal_of, NULL);

/* They are handed over one at a time, starting with the first. */
static VECTOR(struct task *) crashed;
static int64_t deadline;
static bool awaits_answer;

/* Returns whether all have stopped. */
static bool stop_threads(struct task *task)
{
	bool are_still = true;

	for_each_task(each, task->pid) {
		if (!task_is_gone(task) && suspend_begin(each.task, SUSPEND_FOR_CRASH))
			are_still &= *held_signal_of(each.task) || task_is_suspended(each.task);
	}
	return are_still;
}

bool crashes_hold(struct task *task, int signal)
{
	if (!host_fd_valid(supervisor.plan->crashes) || !signal_dumps_core(task, signal))
		return false;
	if (!suspend_is_wanted(task, SUSPEND_FOR_CRASH) &&
	    !vector_push(&crashed, task_retain(task)))
		abort();
	*held_signal_of(task) = signal;
	stop_threads(task);
	return true;
}

static void put_thread(struct task *thread, struct wire_writer *out)
{
	static const long sets[] = {CORE_REGISTER_SETS};
	static char bytes[CRASH_REGISTER_SET_BYTES];

	wire_put_u32(out, (uint32_t)thread->tid);
	for (size_t i = 0; i < ARRAY_LENGTH(sets); i++) {
		struct iovec set = {bytes, sizeof(bytes)};
		const bool is_read = ptrace(PTRACE_GETREGSET, thread->tid, sets[i], &set) == 0;

		wire_put_bytes(out, bytes, is_read ? set.iov_len : 0);
	}
}

static bool hand_over(struct task *task)
{
	static const char *const proc_files[] = {CRASH_PROC_FILES};
	struct crash crash = {.pid = task->pid, .plan = task->loaded->plan};
	scoped_passed_fds fds = {0};
	scoped_writer threads = {0};
	scoped_writer packet = {0};
	int err = (int)checked(ptrace(PTRACE_GETSIGINFO, task->tid, 0, &crash.signal));

	put_thread(task, &threads);
	for_each_task(each, task->pid) {
		if (each.task != task && threads.size < CRASH_THREADS_BYTES)
			put_thread(each.task, &threads);
	}
	err = err ?: host_fd_sealed("threads", 0, threads.data, threads.size, fds.items);
	for (size_t i = 0; err == 0 && ++fds.count < CRASH_FD_COUNT; i++)
		err = task_open_proc(task, proc_files[i], O_RDONLY, &fds.items[fds.count]);
	wire_put_raw(&packet, &crash, sizeof(crash));
	wire_put_string(&packet, task_program_name(task));
	stacks_list_modules(task, &packet, &fds);
	return err == 0 &&
	       seqpacket_send(supervisor.plan->crashes, packet.data, packet.size, &fds, 0) == 0;
}

int crashes_advance(void)
{
	if (crashed.count == 0)
		return -1;

	struct task *task = crashed.items[0];

	deadline = deadline ?: monotonic_ms() + CRASH_PATIENCE_MS;
	if (!awaits_answer && !stop_threads(task) && monotonic_ms() < deadline)
		return CRASH_RETRY_MS;
	awaits_answer = awaits_answer || hand_over(task);
	if (awaits_answer && recv(supervisor.plan->crashes.raw, &(char){0}, 1, MSG_DONTWAIT) < 0 &&
	    errno == EAGAIN)
		return CRASH_RETRY_MS;
	launcher_send(&(struct supervisor_event){.kind = EVENT_CRASHED}, NULL);
	/* The others stay stopped, so it must die even if one has set a handler meanwhile. */
	if (signal_dumps_core(task, *held_signal_of(task)))
		ptrace(PTRACE_CONT, task->tid, 0, (long)*held_signal_of(task));
	else if (!task_is_gone(task))
		kill(task->pid, SIGKILL);
	task_release(&task);
	vector_remove(&crashed, crashed.items);
	deadline = 0;
	awaits_answer = false;
	return 0;
}
