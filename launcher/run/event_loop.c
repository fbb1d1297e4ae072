#include "launcher/run/event_loop.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "cli/say.h"
#include "launcher/linger/linger.h"
#include "launcher/run/signals.h"
#include "launcher/terminal/tty.h"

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
	WATCH_CONTROL,
	WATCH_SIGNALS,
	WATCH_CONTROLLING,
	WATCH_INPUT,
	WATCH_OUTPUT,
	WATCH_ERRORS = WATCH_OUTPUT + RELAY_WATCHES,
	WATCH_TERMINAL = WATCH_ERRORS + RELAY_WATCHES,
	WATCH_NETWORK = WATCH_TERMINAL + TERMINAL_WATCHES,
	WATCH_COUNT = WATCH_NETWORK + NETWORK_WATCHES,
};

struct attendant {
	struct attendance task;
	struct terminal *terminal;
	struct outcome *outcome;
	struct host_fd controlling; /* cordon's terminal, if no stream is; watched for a hang-up */
	enum phase phase;
	uint64_t deadline; /* of the phase */
	bool terminal_gone;
	bool told_to_end; /* by SIGHUP or SIGTERM */
	bool told_to_stop;
	bool hang_up_sent;
	int stop_signal;	 /* what `cordon stop`, or a signal in its place, will send */
	struct stat guest_input; /* the command's standard input */
	struct lingering linger;
	unsigned interrupted_before; /* how often Ctrl-C had been typed when that began */
};

static void order(const struct attendant *attendant, enum supervisor_order_kind kind, int signal)
{
	/* If the supervisor is gone, its channel says so next. */
	supervisor_order(attendant->task.channel, (struct supervisor_order){kind, signal, 0}, NULL);
}

/* A stopped process acts on no signal until it is continued. */
static void signal_and_wake(const struct attendant *attendant, enum supervisor_order_kind kind,
			    int signal)
{
	order(attendant, kind, signal);
	order(attendant, kind == ORDER_SIGNAL_ALL ? kind : ORDER_SIGNAL_GROUP, SIGCONT);
}

static void enter_phase(struct attendant *attendant, enum phase phase, uint64_t length)
{
	attendant->phase = phase;
	attendant->deadline = clock_now() + length;
}

static void end_now(struct attendant *attendant)
{
	attendant->linger.is_on = false;
	/* An `exec` whose command has ended has nothing to kill. */
	if (attendant->outcome->finished)
		attendant->phase = PHASE_OVER;
	if (attendant->phase >= PHASE_ENDING)
		return;
	order(attendant, ORDER_END, 0);
	enter_phase(attendant, PHASE_ENDING, SUPERVISOR_GRACE_MS);
}

static void give_up(struct attendant *attendant)
{
	if (attendant->task.supervisor)
		kill(attendant->task.supervisor, SIGKILL);
	attendant->phase = PHASE_OVER;
}

static void ask_to_end(struct attendant *attendant, enum cause cause, int signal)
{
	const bool everyone = cause == CAUSE_STOPPED || attendant->task.is_detached;

	if (attendant->phase != PHASE_RUNNING)
		return;
	attendant->outcome->cause = cause;
	attendant->outcome->stop_signal = signal;
	signal_and_wake(attendant, everyone ? ORDER_SIGNAL_ALL : ORDER_SIGNAL_GROUP, signal);
	enter_phase(attendant, PHASE_ASKED, GRACE_MS);
}

static void begin_linger(struct attendant *attendant, enum leftover_occasion occasion,
			 pid_t session)
{
	const uint64_t length = occasion == LEFTOVERS_OF_ABORT
					? MIN(GRACE_MS, attendant->outcome->linger)
					: attendant->outcome->linger;

	linger_begin(&attendant->linger, attendant->task.channel,
		     (struct leftovers){.occasion = occasion,
					.session = session,
					.operators_input = attendant->guest_input},
		     clock_now() + length);
	attendant->interrupted_before = attendant->terminal->keyboard.interrupts_typed;
}

static void end_linger(struct attendant *attendant)
{
	linger_end(&attendant->linger, LINGER_CUT, attendant->outcome->is_quiet);
	if (attendant->linger.leftovers.occasion == LEFTOVERS_OF_STOP)
		ask_to_end(attendant, CAUSE_STOPPED, attendant->stop_signal);
	else
		end_now(attendant);
}

/* The commands of a detached sandbox have ended earlier, and what they left may still be at work.
 */
static void stop(struct attendant *attendant, int signal)
{
	if (attendant->phase != PHASE_RUNNING || attendant->linger.is_on)
		return;
	attendant->stop_signal = signal;
	if (attendant->task.is_detached)
		begin_linger(attendant, LEFTOVERS_OF_STOP, 0);
	else
		ask_to_end(attendant, CAUSE_STOPPED, signal);
}

static void handle_command_end(struct attendant *attendant, const struct supervisor_event *event)
{
	const bool is_orderly = attendant->phase == PHASE_RUNNING && !attendant->told_to_end &&
				WIFEXITED(event->code);

	if (event->kind == EVENT_COMMAND_ENDED && attendant->phase < PHASE_ENDING)
		begin_linger(attendant, is_orderly ? LEFTOVERS_OF_RUN : LEFTOVERS_OF_ABORT, 0);
	else if (event->kind == EVENT_JOB_ENDED && is_orderly && event->pid > 0)
		begin_linger(attendant, LEFTOVERS_OF_EXEC, event->pid);
	else if (event->kind == EVENT_JOB_ENDED)
		attendant->phase = PHASE_OVER;
}

static void handle_deadline(struct attendant *attendant)
{
	if (attendant->linger.is_on) {
		end_linger(attendant);
	} else if (attendant->phase == PHASE_RUNNING) {
		audit_write(&attendant->outcome->audit, "limit",
			    json_pack("{s:s, s:s}", "limit", "timeout", "effect", "killed"));
		ask_to_end(attendant, CAUSE_TIMEOUT, SIGTERM);
	} else if (attendant->phase == PHASE_ASKED) {
		if (attendant->outcome->cause == CAUSE_FAILED)
			attendant->outcome->cause = CAUSE_HANGUP;
		end_now(attendant);
	} else {
		give_up(attendant);
	}
}

static void check_output(struct attendant *attendant)
{
	if (attendant->task.streams->allowance.exceeded) {
		outcome_hit_limit(attendant->outcome, LIMIT_OUTPUT, true);
		end_now(attendant);
	}
}

static void check_reasons_to_end(struct attendant *attendant)
{
	check_output(attendant);
	if (attendant->outcome->audit.error < 0)
		end_now(attendant);
	if (attendant->task.control && attendant->task.control->stop_wanted)
		stop(attendant, SIGTERM);
	/* Background processes ignore Ctrl-C, so it ends the wait for them. */
	if (attendant->linger.is_on &&
	    (attendant->terminal->keyboard.interrupts_typed != attendant->interrupted_before ||
	     !linger_advance(&attendant->linger)))
		end_linger(attendant);
	if (clock_now() >= attendant->deadline)
		handle_deadline(attendant);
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
	const bool asks_to_end = number == SIGINT || number == SIGTERM || number == SIGHUP;

	if (attendant->linger.is_on && (asks_to_end || number == SIGQUIT)) {
		end_linger(attendant);
	} else if (attendant->task.signals_stop && asks_to_end) {
		stop(attendant, number);
	} else if (number == SIGCONT) {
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

static void handle_ready(struct attendant *attendant, struct wire_reader terms)
{
	if (!attendant->task.supervisor) {
		attendant->outcome->limits.output = wire_get_u64(&terms);
		streams_restrict(attendant->task.streams, attendant->outcome->limits.output,
				 wire_get_u8(&terms));
		if (wire_get_u8(&terms))
			streams_allow_clipboard(attendant->task.streams);
		attendant->outcome->linger = wire_get_u64(&terms);
	}
	terminal_resume(attendant->terminal);
}

static void handle_own_event(struct attendant *attendant, const struct supervisor_event *event,
			     struct wire_reader tail)
{
	const bool is_end = event->kind == EVENT_COMMAND_ENDED || event->kind == EVENT_JOB_ENDED;

	/* A line about the event belongs after what the guest printed before it. */
	if (event->kind != EVENT_READY)
		streams_catch_up(attendant->task.streams);
	outcome_record(attendant->outcome, event, tail);
	if (event->kind == EVENT_READY)
		handle_ready(attendant, tail);
	else if (event->kind == EVENT_STOPPED)
		handle_stop(attendant);
	else if (event->kind == EVENT_TRACED && attendant->task.printer)
		trace_print(attendant->task.printer, tail, attendant->deadline);
	else if (event->kind == EVENT_FINISHED || event->kind == EVENT_FAILED)
		attendant->phase = PHASE_OVER;
	else if (is_end)
		handle_command_end(attendant, event);
	if (attendant->linger.is_on && (is_end || event->kind == EVENT_PROCESSES) &&
	    !linger_look(&attendant->linger, tail))
		end_linger(attendant);
}

static void handle_event(struct attendant *attendant)
{
	const struct attendance *task = &attendant->task;
	struct supervisor_event event;
	struct wire_reader tail;

	if (supervisor_next_event(task->channel, &event, &tail) <= 0) {
		give_up(attendant);
		return;
	}
	if (event.job != 0 && task->control)
		control_forward(task->control, &event, tail);
	else
		handle_own_event(attendant, &event, tail);
	if (task->observe && !task->observe(task->self, &event))
		end_now(attendant);
}

static void wait_for_work(const struct attendant *attendant, struct pollfd watches[WATCH_COUNT])
{
	const struct attendance *task = &attendant->task;
	const bool takes_requests = task->control && attendant->outcome->started;
	uint64_t due = MIN(attendant->deadline, attendant->terminal->next_check);

	due = MIN(due, linger_due(&attendant->linger));
	for (int i = 0; i < WATCH_COUNT; i++)
		watches[i] = (struct pollfd){.fd = -1};
	watches[WATCH_EVENTS] = (struct pollfd){.fd = task->channel.raw, .events = POLLIN};
	watches[WATCH_CONTROL] = (struct pollfd){
		.fd = takes_requests ? task->control->bell.raw : -1, .events = POLLIN};
	watches[WATCH_SIGNALS] =
		(struct pollfd){.fd = attendant->task.signals.raw, .events = POLLIN};
	watches[WATCH_CONTROLLING] = (struct pollfd){.fd = attendant->controlling.raw};
	watches[WATCH_INPUT] = input_relay_watch(&task->streams->input);
	relay_watch(&task->streams->relays[STDOUT_FILENO], watches + WATCH_OUTPUT);
	relay_watch(&task->streams->relays[STDERR_FILENO], watches + WATCH_ERRORS);
	terminal_watch(attendant->terminal, watches + WATCH_TERMINAL);
	if (task->network) {
		const uint64_t networks = network_watch(task->network, watches + WATCH_NETWORK);

		due = MIN(due, networks);
	}
	poll(watches, WATCH_COUNT, clock_until(task->printer ? MIN(due, task->printer->due) : due));
}

static void turn(struct attendant *attendant)
{
	struct streams *streams = attendant->task.streams;
	struct pollfd watches[WATCH_COUNT];
	struct caught_signal caught;

	wait_for_work(attendant, watches);
	/* Events come first, so that the terminal is raw before any output is shown. */
	if (watches[WATCH_EVENTS].revents)
		handle_event(attendant);
	if (attendant->phase == PHASE_OVER)
		return;
	if (watches[WATCH_INPUT].revents)
		input_relay_advance(&streams->input);
	relay_advance(&streams->relays[STDOUT_FILENO], watches + WATCH_OUTPUT);
	relay_advance(&streams->relays[STDERR_FILENO], watches + WATCH_ERRORS);
	if (watches[WATCH_CONTROL].revents)
		control_advance(attendant->task.control);
	if (attendant->task.printer)
		trace_catch_up(attendant->task.printer);
	if (attendant->task.network)
		network_advance(attendant->task.network, watches + WATCH_NETWORK,
				attendant->terminal, attendant->outcome);
	while (watches[WATCH_SIGNALS].revents && signals_next(attendant->task.signals, &caught))
		handle_signal(attendant, caught);
	if (watches[WATCH_CONTROLLING].revents) {
		attendant->terminal_gone = true;
		host_fd_close(&attendant->controlling);
	}
	terminal_advance(attendant->terminal, watches + WATCH_TERMINAL);
	say_catch_up();
	check_hang_up(attendant);
	check_reasons_to_end(attendant);
}

static void reap(struct attendant *attendant)
{
	int status = 0;

	if (!attendant->task.supervisor)
		return;
	shutdown(attendant->task.channel.raw, SHUT_RDWR);
	TEMP_FAILURE_RETRY(waitpid(attendant->task.supervisor, &status, 0));
	if (!attendant->outcome->finished)
		outcome_record_loss(attendant->outcome, status);
}

/* Without raw mode, Ctrl-C would also have reached the script or the make that started cordon. */
static void share_interrupt(const struct attendant *attendant)
{
	const struct keyboard *keyboard = &attendant->terminal->keyboard;

	if (keyboard->interrupts_typed && attendant->outcome->cause == CAUSE_SIGNALED &&
	    WTERMSIG(attendant->outcome->wait_status) == SIGINT &&
	    tcgetpgrp(keyboard->fd.raw) == getpgrp())
		kill(0, SIGINT);
}

static void check_losses(struct attendant *attendant)
{
	struct problem problem = {0};

	if (attendant->linger.is_on)
		linger_end(&attendant->linger, LINGER_GONE, attendant->outcome->is_quiet);
	if (attendant->linger.loss.text[0])
		outcome_lose(attendant->outcome, &attendant->linger.loss);
	if (streams_check(attendant->task.streams, &problem) < 0)
		outcome_lose(attendant->outcome, &problem);
}

void attend(const struct attendance *attendance)
{
	struct streams *streams = attendance->streams;
	struct outcome *outcome = attendance->outcome;
	const uint64_t start = clock_now();
	const uint64_t end = outcome->timeout ? start + outcome->timeout : NEVER;
	struct attendant attendant = {
		.task = *attendance,
		.terminal = &streams->terminal,
		.outcome = outcome,
		.controlling = HOST_FD_NONE,
		.deadline = end,
	};

	fstat(streams->guest[STDIN_FILENO].raw, &attendant.guest_input);
	streams_hand_over(streams);
	if (!host_fd_valid(streams->terminal.master))
		host_fd_open("/dev/tty", O_RDONLY | O_NONBLOCK, &attendant.controlling);
	say_stop_waiting();
	while (attendant.phase != PHASE_OVER)
		turn(&attendant);
	outcome->elapsed = clock_now() - start;
	host_fd_close(&attendant.controlling);
	reap(&attendant);
	streams_finish(streams, end == NEVER ? NEVER : MAX(end, clock_now()) + GRACE_MS);
	check_output(&attendant);
	check_losses(&attendant);
	linger_free(&attendant.linger);
	if (attendance->network)
		network_finish(attendance->network, outcome);
	say_resume_waiting();
	share_interrupt(&attendant);
}
