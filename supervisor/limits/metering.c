#include "supervisor/limits/metering.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cpu_time.h"
#include "supervisor/limits/memfds.h"

/* Times are in nanoseconds. */
static struct {
	_Atomic uint64_t ended_cpu_time;
	_Atomic uint64_t helpers_cpu_time;
	_Atomic uint64_t memory;
	_Atomic uint64_t peak_memory;
	_Atomic uint64_t pipes_resized;
	_Atomic uint32_t pipe_sizes;
	uint64_t peak_of_ended; /* the tracer's own */
	bool has_failed;
} metering;

static int send_question(struct meter_question question)
{
	const struct host_fd meter = supervisor.plan->meter;
	scoped_vector VECTOR(struct meter_task) tasks = {0};

	question.limits = supervisor.plan->limits;
	question.supervisor = supervisor.self;
	question.in_objects += memfds_measure(&question.has_zero);
	question.pipes_resized = metering.pipes_resized;
	question.pipe_sizes = metering.pipe_sizes;
	question.ended_cpu_time = metering.ended_cpu_time;
	for_each_task(each, TASKS_ALL)
		vector_push(&tasks,
			    (struct meter_task){each.task->tid, each.task->pid,
						each.task->loaded ? each.task->address_space : 0});
	question.task_count = (uint32_t)tasks.count;
	if (tasks.failed || host_fd_write_all(meter, &question, sizeof(question)) < 0)
		return -EIO;
	return host_fd_write_all(meter, tasks.items, tasks.count * sizeof(*tasks.items));
}

/* The launcher has given the socket its time-outs. */
bool metering_ask(struct meter_question question, struct meter_answer *out)
{
	*out = (struct meter_answer){.is_at_work = true};
	metering.has_failed = metering.has_failed || send_question(question) < 0;
	while (out->is_at_work && !metering.has_failed)
		metering.has_failed = TEMP_FAILURE_RETRY(read(supervisor.plan->meter.raw, out,
							      sizeof(*out))) != sizeof(*out);
	if (metering.has_failed)
		return false;
	metering.memory = out->memory;
	metering.peak_memory = out->peak_memory;
	metering.helpers_cpu_time = out->helpers_cpu_time;
	return true;
}

uint64_t metering_memory_left(void)
{
	const uint64_t limit = supervisor.plan->limits.memory;
	const uint64_t used = metering.memory;

	return limit ? limit - MIN(limit, used) : UINT64_MAX;
}

void metering_note_pipe_size(uint32_t size)
{
	metering.pipe_sizes |= size;
	metering.pipes_resized++;
}

void metering_note_end(pid_t pid)
{
	struct rusage usage = {0};
	siginfo_t unused;

	if (!supervisor.plan->measures)
		return;
	metering.ended_cpu_time += cpu_time_of(pid);
	/* A peak between two samples would otherwise go unseen. */
	syscall(SYS_waitid, P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL, &usage);
	metering.peak_of_ended = MAX(metering.peak_of_ended, (uint64_t)usage.ru_maxrss << 10);
}

void metering_report(struct sandbox_usage *out)
{
	const uint64_t cordons = metering.helpers_cpu_time + cpu_time_of(supervisor.self);

	out->cpu_time =
		supervisor.plan->measures ? (metering.ended_cpu_time + cordons) / 1000000 : 0;
	out->peak_memory = MAX(metering.peak_memory, metering.peak_of_ended);
}
