/*
 * What every part of the supervisor may use. A supervisor serves one sandbox, so each module keeps
 * its state in its own file, and what it needs for each task in a TASK_LOCAL.
 */
#pragma once

#include "arch/machine.h"
#include "base/id_map.h"
#include "base/lock.h"
#include "base/results.h"
#include "protocol/plan.h"
#include "protocol/syscall.h"
#include "vfs/vfs.h"

struct task;

/* What syscalls/ does for the supervisor. It sits above this folder, and hands these down. */
struct syscall_service {
	const struct syscall_row *table; /* of SYSCALL_LIMIT rows */
	struct syscall_verdict (*verdict_under)(const struct narrowing *narrowing, long number,
						const uint64_t arguments[6]);
	/* Runs a call's handler, with the task's `serving` held. */
	long (*dispatch)(struct task *task, long number, const uint64_t arguments[6]);
	/* The tracer has retired a task that has ended. */
	void (*task_ended)(struct task *task);
};

/* start.c fills this in before any other thread can use it, and after that it is only read. */
struct supervisor {
	const struct sandbox_plan *plan;
	const struct syscall_service *calls;
	struct host_fd proc;	/* the host's /proc */
	struct host_fd channel; /* to the launcher */
	struct host_fd wakeup;	/* an eventfd that wakes the tracer */
	struct host_fd to_init; /* the tracer's own, which closes it once init has gone */
	pid_t self;
	pid_t init;
};

extern struct supervisor supervisor;

/* What --syscalls does with a call, which is NOT_NARROWED for any number that no call has. */
static inline enum narrowed_fate narrowed_fate_of(long number)
{
	return narrowing_find(&supervisor.plan->narrowing, number).fate;
}

/* Makes the tracer take a turn. */
void tracer_wake(void);

/* Sends an event to the launcher, and waits if that is behind. `tail` may be NULL. */
bool launcher_send(const struct supervisor_event *event, const struct wire_writer *tail);

/* Notes that every guest is being killed. Returns false if that was known already. */
bool sandbox_begin_ending(void);
bool sandbox_is_ending(void);

/* Starts a detached thread. */
int thread_start(void *(*run)(void *unused));
/* Waits for news, but not past `deadline`, in milliseconds of the monotonic clock. */
void thread_wait(pthread_cond_t *news, struct lock *held, uint64_t deadline);
