/* Sending signals, job control, and what a signal may not do to a call. */
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "tests/guest/guest.h"

static volatile sig_atomic_t handled;

static void count(int number)
{
	(void)number;
	handled++;
}

static siginfo_t take(sigset_t set)
{
	siginfo_t info;

	OK(sigwaitinfo(&set, &info));
	return info;
}

static int next_change(pid_t child, int options)
{
	int state;

	EQUAL(waitpid(child, &state, options), child);
	return state;
}

/* A pid that was ours a moment ago, for signal 0 only. */
static pid_t reaped_pid(void)
{
	pid_t child = start_idle_child();

	OK(kill(child, SIGKILL));
	outcome(child);
	return child;
}

CASE(own_signal_is_handled_before_kill_returns)
{
	handle_signal(SIGUSR1, count, 0);
	OK(kill(getpid(), SIGUSR1));
	EQUAL(handled, 1);
	OK(raise(SIGUSR1));
	EQUAL(handled, 2);
	OK(syscall(SYS_tkill, gettid(), SIGUSR1));
	EQUAL(handled, 3);
	OK(kill(0, SIGUSR1));
	EQUAL(handled, 4);
}

static siginfo_t last_info;

static void keep_info(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	last_info = *info;
}

CASE(handler_learns_the_sender)
{
	const struct sigaction action = {.sa_sigaction = keep_info,
					 .sa_flags = SA_SIGINFO | SA_RESTART};

	OK(sigaction(SIGUSR1, &action, NULL));

	pid_t child = start_child();

	if (child == 0)
		_exit(kill(getppid(), SIGUSR1));
	EQUAL(outcome(child), 0);
	EQUAL(last_info.si_pid, child);
	EQUAL(last_info.si_uid, getuid());
	EQUAL(last_info.si_code, SI_USER);
	EQUAL(last_info.si_errno, 0);
}

/* That the code is SI_QUEUE here, and not SI_USER, is a known deviation. */
CASE(waiter_learns_the_sender)
{
	sigset_t set = block_signal(SIGUSR1);
	pid_t child = start_child();

	if (child == 0)
		_exit(kill(getppid(), SIGUSR1));

	siginfo_t info = take(set);

	EQUAL(info.si_pid, child);
	EQUAL(info.si_uid, getuid());
	CHECK(info.si_code <= SI_USER);
}

CASE(group_learns_the_sender)
{
	sigset_t set = block_signal(SIGUSR1);
	struct signalfd_siginfo info;

	OK(kill(-getpgrp(), SIGUSR1));
	OK(read(OK(signalfd(-1, &set, 0)), &info, sizeof(info)));
	EQUAL(info.ssi_pid, getpid());
}

CASE(queued_signals_keep_their_values)
{
	sigset_t set = block_signal(SIGRTMIN);

	for (int i = 0; i < 3; i++)
		OK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i}));
	EQUAL(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_int = -1}), 0);
	for (int i = -1; i < 3; i++)
		EQUAL(take(set).si_value.sival_int, i);
}

static void *take_in_thread(void *set)
{
	EQUAL(take(*(sigset_t *)set).si_pid, getpid());
	return NULL;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

CASE(threads_can_be_signalled_and_cancelled)
{
	sigset_t set = block_signal(SIGUSR1);
	pthread_t taker = start_thread(take_in_thread, &set);
	pthread_t sleeper = start_thread(sleep_for_ever, NULL);

	EQUAL(pthread_kill(taker, SIGUSR1), 0);
	join_thread(taker);
	EQUAL(pthread_cancel(sleeper), 0);
	CHECK(join_thread(sleeper) == PTHREAD_CANCELED);
}

CASE(errors)
{
	pid_t gone = reaped_pid();

	FAILS(kill(gone, 0), ESRCH);
	FAILS(kill(-gone, 0), ESRCH);
	FAILS(kill(getpid(), 65), EINVAL);
	FAILS(tgkill(getpid(), start_idle_child(), 0), ESRCH);
	FAILS(tgkill(getpid(), 0, 0), EINVAL);
}

CASE(child_can_be_killed_at_once)
{
	for (int round = 0; round < 100; round++) {
		pid_t child = start_idle_child();
		int number = round % 2 ? SIGKILL : SIGTERM;

		OK(kill(child, number));
		EQUAL(outcome(child), -number);
	}
}

CASE(group_is_killed_and_no_other)
{
	pid_t leader = start_idle_child();
	pid_t member = start_idle_child();
	pid_t bystander = start_idle_child();

	OK(setpgid(leader, leader));
	OK(setpgid(member, leader));
	OK(kill(-leader, SIGTERM));
	EQUAL(outcome(leader), -SIGTERM);
	EQUAL(outcome(member), -SIGTERM);
	OK(kill(bystander, SIGKILL));
	EQUAL(outcome(bystander), -SIGKILL);
}

CASE(group_outlives_its_leader)
{
	pid_t leader = start_idle_child();
	pid_t member = start_idle_child();

	OK(setpgid(leader, leader));
	OK(setpgid(member, leader));
	OK(kill(leader, SIGKILL));
	outcome(leader);
	OK(kill(-leader, SIGTERM));
	EQUAL(outcome(member), -SIGTERM);
}

CASE(zombie_can_be_signalled)
{
	pid_t child = start_child();
	siginfo_t info;

	if (child == 0)
		_exit(setpgid(0, 0) + 7);
	OK(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	OK(kill(child, SIGTERM));
	OK(kill(-child, 0));
	EQUAL(getpgid(child), child);
	EQUAL(outcome(child), 7);
}

CASE(parent_hears_of_an_exit)
{
	sigset_t set = block_signal(SIGCHLD);
	pid_t child = start_child();

	if (child == 0)
		_exit(9);

	siginfo_t info = take(set);

	EQUAL(info.si_pid, child);
	EQUAL(info.si_code, CLD_EXITED);
	EQUAL(info.si_status, 9);
}

CASE(stops_and_continues_are_reported)
{
	const int stops[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};

	for (size_t i = 1; i < ARRAY_LENGTH(stops); i++)
		handle_signal(stops[i], SIG_DFL, 0);

	pid_t child = start_idle_child();

	for (size_t i = 0; i < ARRAY_LENGTH(stops); i++) {
		OK(kill(child, stops[i]));
		EQUAL(next_change(child, WUNTRACED), W_STOPCODE(stops[i]));
		OK(kill(child, SIGCONT));
		CHECK(WIFCONTINUED(next_change(child, WCONTINUED)));
	}
}

CASE(stopped_child_stays_stopped)
{
	pid_t child = start_child();

	if (child == 0)
		_exit(raise(SIGSTOP) + 3);
	EQUAL(next_change(child, WUNTRACED), W_STOPCODE(SIGSTOP));
	OK(kill(child, SIGTERM));
	for (int i = 0; i < 100; i++)
		CHECK(exists(".") && waitpid(child, NULL, WNOHANG) == 0);
	OK(kill(child, SIGCONT));
	EQUAL(outcome(child), -SIGTERM);
}

static void make_and_remove(int rounds)
{
	int failures = 0;

	for (int i = 0; i < rounds; i++) {
		int fd = open("dir/made", O_WRONLY | O_CREAT | O_EXCL, 0600);

		failures += fd != 3 || close(fd) < 0;
		failures += rename("dir/made", "dir/moved") < 0;
		failures += access("dir/moved", F_OK) < 0;
		failures += unlink("dir/moved") < 0;
		failures += mkdir("made", 0700) < 0;
		failures += rmdir("made") < 0;
	}
	EQUAL(failures, 0);
}

FILE_CASE(timer_neither_fails_nor_repeats_a_call)
{
	start_ticking(300, 0);
	while (ticks < 400)
		make_and_remove(50);
}

FILE_CASE(timer_with_restart_repeats_no_call)
{
	start_ticking(300, SA_RESTART);
	while (ticks < 200)
		make_and_remove(50);
}

CASE(timer_does_not_fail_process_calls)
{
	start_ticking(300, 0);
	for (int round = 0; round < 50; round++) {
		pid_t child = OK(fork());

		if (child == 0)
			_exit(execl("/bin/true", "true", NULL));
		OK(kill(child, 0));
		OK(getpgid(child));
		EQUAL(outcome(child), 0);
	}
}

FILE_CASE(stopping_neither_fails_nor_repeats_a_call)
{
	pid_t child = start_child();

	while (child == 0)
		make_and_remove(10);
	for (int round = 0; round < 100; round++) {
		usleep(200);
		OK(kill(child, SIGSTOP));
		EQUAL(next_change(child, WUNTRACED), W_STOPCODE(SIGSTOP));
		OK(kill(child, SIGCONT));
	}
	OK(kill(child, SIGKILL));
	EQUAL(outcome(child), -SIGKILL);
}

/* A tracer sees even ignored signals, so they wake a wait that they would natively leave alone. */
CASE(ignored_signal_does_not_interrupt_epoll)
{
	int poller = OK(epoll_create1(0));
	int timer = OK(timerfd_create(CLOCK_MONOTONIC, 0));
	struct epoll_event event = {.events = EPOLLIN};

	OK(epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event));
	for (int round = 0; round < 4; round++) {
		pid_t child = start_child();

		if (child == 0)
			_exit(usleep(5000));
		OK(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 20000000}},
				   NULL));
		EQUAL(epoll_wait(poller, &event, 1, round % 2 ? -1 : 60000), 1);
		EQUAL(outcome(child), 0);
	}
}

CASE(handled_signal_does_interrupt_waits)
{
	int poller = OK(epoll_create1(0));
	struct gate silent = gate_new();
	struct epoll_event event;

	start_ticking(2000, 0);
	FAILS(epoll_wait(poller, &event, 1, -1), EINTR);
	FAILS(read(silent.ends[0], &event, 1), EINTR);
	FAILS(nanosleep(&(struct timespec){.tv_sec = 60}, NULL), EINTR);
	FAILS(waitpid(start_idle_child(), NULL, 0), EINTR);
}

CASE(signalfd_learns_the_sender_and_that_it_used_kill)
{
	const sigset_t set = block_signal(SIGUSR1);
	int fd = OK(signalfd(-1, &set, 0));
	struct signalfd_siginfo info;
	pid_t child = start_child();

	if (child == 0)
		_exit(kill(getppid(), SIGUSR1) < 0);
	EQUAL(read(fd, &info, sizeof(info)), sizeof(info));
	EQUAL(info.ssi_pid, child);
	EQUAL(info.ssi_code, SI_USER);
	EQUAL(outcome(child), 0);
}
