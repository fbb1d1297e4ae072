#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>

#include "tests/guest/guest.h"

volatile sig_atomic_t ticks;
static int tick_fd = -1;

pid_t start_child(void)
{
	pid_t parent = getpid();
	pid_t child = OK(fork());

	if (child == 0) {
		/* Only tidies up after a case that failed, so a refusal does no harm. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() != parent)
			_exit(1);
	}
	return child;
}

pid_t start_idle_child(void)
{
	pid_t child = start_child();

	while (child == 0)
		pause();
	return child;
}

int outcome(pid_t child)
{
	int state;

	OK(TEMP_FAILURE_RETRY(waitpid(child, &state, 0)));
	return WIFEXITED(state) ? WEXITSTATUS(state) : -WTERMSIG(state);
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 * 1024);
	errno = pthread_create(&thread, &attributes, body, argument);
	check_ok(errno ? -1 : 0, "pthread_create");
	return thread;
}

void *join_thread(pthread_t thread)
{
	void *result = NULL;

	EQUAL(pthread_join(thread, &result), 0);
	return result;
}

struct gate gate_new(void)
{
	struct gate gate;

	OK(pipe2(gate.ends, O_CLOEXEC));
	return gate;
}

void gate_open(struct gate gate)
{
	OK(write(gate.ends[1], "", 1));
}

void gate_pass(struct gate gate)
{
	char byte;

	EQUAL(TEMP_FAILURE_RETRY(read(gate.ends[0], &byte, 1)), 1);
}

void handle_signal(int number, void (*handler)(int), int flags)
{
	OK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

sigset_t block_signal(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	return set;
}

static void tick(int number)
{
	(void)number;
	ticks++;
	if (tick_fd >= 0 && write(tick_fd, "", 1) < 0)
		_exit(1);
}

static void ignore_tick(int number)
{
	(void)number;
}

/* Under emulation, ticks could come faster than they are handled, and leave time for nothing else.
 */
static long least_period(void)
{
	long quickest = LONG_MAX;

	handle_signal(SIGALRM, ignore_tick, 0);
	for (int i = 0; i < 5; i++) {
		struct timespec start;
		struct timespec end;

		clock_gettime(CLOCK_MONOTONIC, &start);
		raise(SIGALRM);
		clock_gettime(CLOCK_MONOTONIC, &end);
		quickest = MIN(quickest, (end.tv_sec - start.tv_sec) * 1000000 +
						 (end.tv_nsec - start.tv_nsec) / 1000);
	}
	return MIN(5 * quickest, 500000);
}

void start_ticking(long microseconds, int handler_flags)
{
	const long least = least_period();
	struct timeval period = {.tv_usec = MAX(microseconds, least)};

	handle_signal(SIGALRM, tick, handler_flags);
	OK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL));
}

void stop_ticking(void)
{
	OK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

struct gate tick_gate(void)
{
	struct gate gate = gate_new();

	tick_fd = gate.ends[1];
	return gate;
}
