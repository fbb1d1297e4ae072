#include "supervisor/runtime/context.h"

#include <pthread.h>
#include <sys/eventfd.h>

enum {
	STACK_BYTES = 512 << 10
};

struct supervisor supervisor;
static atomic_bool is_ending;

void tracer_wake(void)
{
	eventfd_write(supervisor.wakeup.raw, 1);
}

bool launcher_send(const struct supervisor_event *event, const struct wire_writer *tail)
{
	return supervisor_send_event(supervisor.channel, event, tail, 0) == 0;
}

bool sandbox_begin_ending(void)
{
	return !atomic_exchange(&is_ending, true);
}

bool sandbox_is_ending(void)
{
	return is_ending;
}

int thread_start(void *(*run)(void *unused))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

	const int err = pthread_create(&thread, &attributes, run, NULL);

	pthread_attr_destroy(&attributes);
	return -err;
}

void thread_wait(pthread_cond_t *news, struct lock *held, uint64_t deadline)
{
	const struct timespec until = {(time_t)(deadline / 1000),
				       (long)(deadline % 1000) * 1000000};

	pthread_cond_clockwait(news, &held->mutex, CLOCK_MONOTONIC, &until);
}
