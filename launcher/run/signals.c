#include "launcher/run/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"

static const int left_alone[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS, SIGTRAP, SIGCHLD, SIGURG};
/* These are about the launcher's own reads and writes, which fail with an errno instead. */
static const int only_blocked[] = {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU};

int signals_catch(struct host_fd *out)
{
	sigset_t set;

	sigfillset(&set);
	for (size_t i = 0; i < ARRAY_LENGTH(left_alone); i++)
		sigdelset(&set, left_alone[i]);
	if (sigprocmask(SIG_BLOCK, &set, NULL) < 0)
		return last_error();
	for (size_t i = 0; i < ARRAY_LENGTH(only_blocked); i++)
		sigdelset(&set, only_blocked[i]);
	return host_fd_adopt(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), out);
}

bool signal_is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool signals_next(struct host_fd signals, struct caught_signal *out)
{
	struct signalfd_siginfo info;

	while (read(signals.raw, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		if (number == SIGCONT || number == SIGWINCH || !signal_is_ignored(number)) {
			*out = (struct caught_signal){number, info.ssi_code == SI_KERNEL};
			return true;
		}
	}
	return false;
}

/* Otherwise a command could outlast its time-out by stopping itself, and cordon with it. */
static bool wake_at(uint64_t deadline, timer_t *out)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	/* A SIGCONT that comes before the stop is lost, so it repeats. */
	const struct itimerspec when = {
		.it_value = {(time_t)(deadline / 1000), (long)(deadline % 1000) * 1000000},
		.it_interval = {.tv_sec = 1},
	};

	if (timer_create(CLOCK_MONOTONIC, &event, out) < 0)
		return false;
	timer_settime(*out, TIMER_ABSTIME, &when, NULL);
	return true;
}

static void stop_now(bool whole_group)
{
	const struct timespec no_wait = {0};
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	kill(whole_group ? 0 : getpid(), SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* The caller acts on being continued, and need not hear of it again. */
	sigemptyset(&set);
	sigaddset(&set, SIGCONT);
	sigtimedwait(&set, NULL, &no_wait);
}

void signals_suspend(bool whole_group, uint64_t deadline)
{
	timer_t timer = NULL;

	if (deadline == NEVER) {
		stop_now(whole_group);
	} else if (clock_now() < deadline && wake_at(deadline, &timer)) {
		stop_now(whole_group);
		timer_delete(timer);
	}
}
