#include "meter/judge.h"

#include <sys/param.h>

#include "base/cpu_time.h"
#include "base/monotonic.h"
#include "meter/buffers.h"
#include "meter/guests.h"
#include "meter/own.h"

enum {
	/* For the report's peak, where no limit asks for more. */
	SAMPLE_PAUSE_MS = 200,
	/* About the most that one core can fill. */
	MEMORY_BYTES_PER_MS = 12 << 20,
	NS_PER_MS = 1000000,
};

static uint64_t peak_memory;

static void judge_cpu_time(const struct meter_question *question, const struct meter_task *tasks,
			   struct meter_answer *answer)
{
	const uint64_t limit = question->limits.cpu_time;
	uint64_t used = question->ended_cpu_time + answer->helpers_cpu_time +
			cpu_time_of(question->supervisor);

	for (size_t i = 0; i < question->task_count; i++)
		used += tasks[i].tid == tasks[i].pid ? cpu_time_of(tasks[i].pid) : 0;
	used /= NS_PER_MS;
	if (used >= limit) {
		answer->passed = LIMIT_CPU_TIME;
		answer->victim = 0;
	} else {
		answer->pause =
			MIN(answer->pause, MAX((limit - used) / question->core_count, limit / 200));
	}
}

/* Shared memory shows both as objects and in those who map it, so the larger figure stands. */
static uint64_t add_up(struct guests_memory guests, uint64_t shared, uint64_t other)
{
	return guests.private + MAX(guests.shared_resident, shared) + other;
}

static void judge_memory(const struct meter_question *question, const struct meter_task *tasks,
			 struct own_usage own, void (*at_work)(void), struct meter_answer *answer)
{
	const uint64_t limit = question->limits.memory;
	const uint64_t shared = question->in_objects + own.shared;
	const uint64_t other = own.private + (limit ? buffers_measure(question) : 0);
	struct guests_memory guests = guests_measure(question, tasks, false, at_work);
	uint64_t used = add_up(guests, shared, other);

	/* The cheap reading counts shared pages many times, so it only prompts a closer look. */
	if (used > peak_memory || (limit && used > limit)) {
		guests = guests_measure(question, tasks, true, at_work);
		used = add_up(guests, shared, other);
		peak_memory = MAX(peak_memory, used);
	}
	answer->memory = used;
	answer->peak_memory = peak_memory;
	if (!limit)
		return;
	answer->pause = MIN(answer->pause, (limit - MIN(limit, used)) / question->core_count /
						   MEMORY_BYTES_PER_MS);
	/* The files and buffers of a process that was killed are about to go with it. */
	if ((guests.victim_is_dying ? guests.private : used) <= limit)
		return;
	answer->passed = LIMIT_MEMORY;
	answer->victim = question->limits.kills_largest ? guests.largest : 0;
}

struct meter_answer judge(const struct meter_question *question, const struct meter_task *tasks,
			  void (*at_work)(void))
{
	const uint64_t began = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	const struct own_usage own = own_measure(question->supervisor);
	struct meter_answer answer = {.helpers_cpu_time = own.helpers_cpu_time,
				      .pause = SAMPLE_PAUSE_MS};

	judge_memory(question, tasks, own, at_work, &answer);
	if (question->limits.cpu_time)
		judge_cpu_time(question, tasks, &answer);
	/* A sandbox that stays near a limit must not cost a whole core to watch. */
	answer.pause = MAX(answer.pause, (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - began) / NS_PER_MS);
	return answer;
}
