#include "cli/attend.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/await.h"
#include "cli/explain.h"
#include "cli/network.h"
#include "cli/say.h"
#include "cli/signals.h"
#include "cli/tty.h"

enum {
	GRACE_MS = 2000,
	/* Tearing down a large sandbox takes a while, but only a broken one takes this long. */
	SUPERVISOR_GRACE_MS = 30000,
};

enum phase {
	PHASE_RUNNING,
	PHASE_ASKED,  /* the command has been signalled, and has until the deadline */
	PHASE_ENDING, /* the supervisor has been told to kill every guest */
	PHASE_OVER,
};

enum {
	WATCH_EVENTS,
	WATCH_SIGNALS,
	WATCH_CONTROLLING,
	WATCH_RELAYS,
	WATCH_TERMINAL = WATCH_RELAYS + STREAM_COUNT,
	WATCH_NETWORK = WATCH_TERMINAL + TERMINAL_WATCHES,
	WATCH_COUNT = WATCH_NETWORK + NETWORK_WATCHES,
};

struct attendant {
	struct supervisor_link link;
	struct network *network;
	struct streams *streams;
	struct terminal *terminal;
	struct outcome *outcome;
	struct host_fd signals;
	struct host_fd controlling; /* cordon's terminal, if no stream is; watched for a hang-up */
	enum phase phase;
	uint64_t deadline; /* of the phase */
	bool terminal_gone;
	bool told_to_end; /* by SIGHUP or SIGTERM */
	bool told_to_stop;
	bool hang_up_sent;
};

static void order(const struct attendant *attendant, enum supervisor_order_kind kind, int signal)
{
	/* If the supervisor is gone, its channel says so next. */
	supervisor_order(&attendant->link, kind, signal);
}

/* A stopped process acts on no signal until it is continued. */
static void signal_and_wake(const struct attendant *attendant, enum supervisor_order_kind kind,
			    int signal)
{
	order(attendant, kind, signal);
	order(attendant, ORDER_SIGNAL_GROUP, SIGCONT);
}

static void enter_phase(struct attendant *attendant, enum phase phase, uint64_t length)
{
	attendant->phase = phase;
	attendant->deadline = clock_now() + length;
}

static void handle_deadline(struct attendant *attendant)
{
	if (attendant->phase == PHASE_RUNNING) {
		attendant->outcome->cause = CAUSE_TIMEOUT;
		signal_and_wake(attendant, ORDER_SIGNAL_GROUP, SIGTERM);
		enter_phase(attendant, PHASE_ASKED, GRACE_MS);
	} else if (attendant->phase == PHASE_ASKED) {
		if (attendant->outcome->cause != CAUSE_TIMEOUT)
			attendant->outcome->cause = CAUSE_HANGUP;
		order(attendant, ORDER_END, 0);
		enter_phase(attendant, PHASE_ENDING, SUPERVISOR_GRACE_MS);
	} else {
		kill(attendant->link.pid, SIGKILL);
		attendant->phase = PHASE_OVER;
	}
}

/* The kernel and the shell may each tell cordon of one hang-up. */
static void send_hang_up(struct attendant *attendant)
{
	if (!attendant->hang_up_sent)
		signal_and_wake(attendant, ORDER_SIGNAL_GROUP, SIGHUP);
	attendant->hang_up_sent = true;
	attendant->told_to_end = true;
}

/* Without a terminal nobody is left to insist, so a command that was told to end is made to. */
static void check_hang_up(struct attendant *attendant)
{
	if (attendant->terminal->gone && !attendant->terminal_gone) {
		attendant->terminal_gone = true;
		if (!signal_is_ignored(SIGHUP))
			send_hang_up(attendant);
	}
	if (attendant->terminal_gone && attendant->told_to_end && attendant->phase == PHASE_RUNNING)
		enter_phase(attendant, PHASE_ASKED, GRACE_MS);
}

static void resume(struct attendant *attendant)
{
	attendant->told_to_stop = false;
	if (attendant->outcome->started)
		terminal_resume(attendant->terminal);
	order(attendant, ORDER_SIGNAL_GROUP, SIGCONT);
}

static void handle_stop(struct attendant *attendant)
{
	const struct keyboard *keyboard = &attendant->terminal->keyboard;
	/* In raw mode the key did not reach the script or the make that started cordon. */
	bool whole_group = keyboard->suspend_typed && tcgetpgrp(keyboard->fd.raw) == getpgrp();
	bool has_job_control =
		host_fd_valid(attendant->terminal->master) || attendant->told_to_stop;

	if (!has_job_control || attendant->phase != PHASE_RUNNING)
		return;
	terminal_pause(attendant->terminal, attendant->deadline);
	signals_suspend(whole_group, attendant->deadline);
	resume(attendant);
}

static void handle_signal(struct attendant *attendant, struct caught_signal caught)
{
	const bool private_terminal = host_fd_valid(attendant->terminal->master);
	const int number = caught.number;
	enum supervisor_order_kind whom =
		caught.from_terminal ? ORDER_SIGNAL_GROUP : ORDER_SIGNAL_COMMAND;

	if (number == SIGCONT) {
		resume(attendant);
	} else if (number == SIGWINCH && private_terminal) {
		terminal_resize(attendant->terminal);
	} else if (number == SIGTSTP) {
		attendant->told_to_stop = true;
		order(attendant, ORDER_SIGNAL_GROUP, number);
	} else if (number == SIGHUP && private_terminal &&
		   tty_hung_up(attendant->terminal->screen)) {
		send_hang_up(attendant);
	} else if (number == SIGHUP || number == SIGTERM) {
		attendant->told_to_end = true;
		signal_and_wake(attendant, whom, number);
	} else {
		order(attendant, whom, number);
	}
}

static void handle_event(struct attendant *attendant)
{
	struct supervisor_event event;

	if (supervisor_next_event(&attendant->link, &event) <= 0) {
		kill(attendant->link.pid, SIGKILL);
		attendant->phase = PHASE_OVER;
		return;
	}
	/* A line about the event belongs after what the guest printed before it. */
	if (event.kind == EVENT_DENIED_READ)
		terminal_catch_up(attendant->terminal);
	outcome_record(attendant->outcome, &event);
	if (event.kind == EVENT_READY)
		terminal_resume(attendant->terminal);
	else if (event.kind == EVENT_STOPPED)
		handle_stop(attendant);
	else if (event.kind == EVENT_FINISHED || event.kind == EVENT_FAILED)
		attendant->phase = PHASE_OVER;
}

static void wait_for_work(const struct attendant *attendant, struct pollfd watches[WATCH_COUNT])
{
	watches[WATCH_EVENTS] =
		(struct pollfd){.fd = attendant->link.channel.raw, .events = POLLIN};
	watches[WATCH_SIGNALS] = (struct pollfd){.fd = attendant->signals.raw, .events = POLLIN};
	watches[WATCH_CONTROLLING] = (struct pollfd){.fd = attendant->controlling.raw};
	for (int number = 0; number < STREAM_COUNT; number++)
		watches[WATCH_RELAYS + number] = relay_watch(&attendant->streams->relays[number]);
	terminal_watch(attendant->terminal, watches + WATCH_TERMINAL);

	const uint64_t due = network_watch(attendant->network, watches + WATCH_NETWORK);

	poll(watches, WATCH_COUNT,
	     clock_until(MIN(due, MIN(attendant->deadline, attendant->terminal->next_check))));
}

static void turn(struct attendant *attendant)
{
	struct pollfd watches[WATCH_COUNT];
	struct caught_signal caught;

	wait_for_work(attendant, watches);
	/* Events come first, so that the terminal is raw before any output is shown. */
	if (watches[WATCH_EVENTS].revents)
		handle_event(attendant);
	if (attendant->phase == PHASE_OVER)
		return;
	network_advance(attendant->network, watches + WATCH_NETWORK, attendant->terminal,
			attendant->outcome);
	while (watches[WATCH_SIGNALS].revents && signals_next(attendant->signals, &caught))
		handle_signal(attendant, caught);
	if (watches[WATCH_CONTROLLING].revents) {
		attendant->terminal_gone = true;
		host_fd_close(&attendant->controlling);
	}
	for (int number = 0; number < STREAM_COUNT; number++)
		if (watches[WATCH_RELAYS + number].revents)
			relay_advance(&attendant->streams->relays[number]);
	terminal_advance(attendant->terminal, watches + WATCH_TERMINAL);
	say_catch_up();
	check_hang_up(attendant);
	if (clock_now() >= attendant->deadline)
		handle_deadline(attendant);
}

static void reap(struct attendant *attendant)
{
	int status = 0;

	host_fd_close(&attendant->link.channel);
	TEMP_FAILURE_RETRY(waitpid(attendant->link.pid, &status, 0));
	if (!attendant->outcome->finished)
		outcome_record_loss(attendant->outcome, status);
}

/* Without raw mode, Ctrl-C would also have reached the script or the make that started cordon. */
static void share_interrupt(const struct attendant *attendant)
{
	const struct keyboard *keyboard = &attendant->terminal->keyboard;

	if (keyboard->interrupt_typed && attendant->outcome->cause == CAUSE_SIGNALED &&
	    WTERMSIG(attendant->outcome->wait_status) == SIGINT &&
	    tcgetpgrp(keyboard->fd.raw) == getpgrp())
		kill(0, SIGINT);
}

static int start_sandbox(struct attendant *attendant, const struct policy *policy,
			 struct setup *setup, char *const *command)
{
	struct problem *problem = &attendant->outcome->problem;
	scoped_fd uplink = HOST_FD_NONE;
	int err = network_open(attendant->network, &policy->network, setup, &uplink, problem);

	if (err < 0)
		return err;

	struct sandbox_plan plan = setup_plan(setup, policy, command);

	memcpy(plan.stdio, attendant->streams->guest, sizeof(plan.stdio));
	plan.terminal = attendant->streams->guest_terminal;
	plan.uplink = uplink;
	err = supervisor_spawn(&plan, &attendant->link);
	if (err < 0)
		explain_setup(STEP_RESOURCES, -err, "", problem);
	return err;
}

void attend_sandbox(const struct policy *policy, struct setup *setup, char *const *command,
		    struct streams *streams, struct host_fd signals, struct outcome *outcome)
{
	const uint64_t timeout = policy->timeout;
	const uint64_t start = clock_now();
	scoped_network network = NETWORK_NONE;
	struct attendant attendant = {
		.network = &network,
		.streams = streams,
		.terminal = &streams->terminal,
		.outcome = outcome,
		.signals = signals,
		.controlling = HOST_FD_NONE,
		.deadline = timeout ? start + timeout : NEVER,
	};

	if (start_sandbox(&attendant, policy, setup, command) < 0)
		return;
	streams_hand_over(streams);
	if (!host_fd_valid(streams->terminal.master))
		host_fd_open("/dev/tty", O_RDONLY | O_NONBLOCK, &attendant.controlling);
	say_stop_waiting();
	while (attendant.phase != PHASE_OVER)
		turn(&attendant);
	outcome->elapsed = clock_now() - start;
	host_fd_close(&attendant.controlling);
	reap(&attendant);
	streams_finish(streams, timeout ? MAX(start + timeout, clock_now()) + GRACE_MS : NEVER);
	network_finish(&network, outcome);
	say_resume_waiting();
	share_interrupt(&attendant);
}
