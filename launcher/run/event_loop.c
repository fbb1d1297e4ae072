#include "launcher/run/event_loop.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "cli/say.h"
#include "launcher/evidence/supervisor_events.h"
#include "launcher/linger/linger.h"
#include "launcher/network/network.h"
#include "launcher/run/bequest.h"
#include "launcher/run/control_server.h"
#include "launcher/run/signals.h"
#include "launcher/run/watchers.h"
#include "launcher/streams/streams.h"
#include "launcher/terminal/tty.h"
#include "protocol/job_terms.h"
#include "trace/printer.h"

enum {
	/* Tearing down a large sandbox takes a while, but only a broken one takes this long. */
	SUPERVISOR_GRACE_MS = 30000,
	/* How long `cordon exec` waits for a sign of life, once it is to end. */
	LAUNCHER_GRACE_MS = 3000,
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
	WATCH_TETHER,
	WATCH_INPUT,
	WATCH_OUTPUT,
	WATCH_ERRORS = WATCH_OUTPUT + RELAY_WATCHES,
	WATCH_TERMINAL = WATCH_ERRORS + RELAY_WATCHES,
	WATCH_NETWORK = WATCH_TERMINAL + TERMINAL_WATCHES,
	WATCH_WATCHERS = WATCH_NETWORK + NETWORK_WATCHES,
	WATCH_COUNT = WATCH_WATCHERS + MOST_WATCHERS,
};

struct event_loop {
	struct event_loop_config config;
	struct terminal *terminal;
	struct outcome *outcome;
	struct host_fd controlling; /* cordon's terminal, if no stream is; watched for a hang-up */
	enum phase phase;
	uint64_t deadline;     /* of the phase */
	uint64_t answer_due;   /* from the sandbox, to a `cordon exec` that was told to end */
	bool was_cut_by_clock; /* the supervisor killed what was left after the time-out */
	bool terminal_gone;
	bool told_to_end; /* by SIGHUP or SIGTERM */
	bool told_to_stop;
	bool hang_up_sent;
	int stop_signal; /* what `cordon stop`, or a signal in its place, will send */
	struct linger_wait *linger;
	unsigned interrupted_before; /* how often Ctrl-C had been typed when the wait for leftovers
					began */
};

static void order(const struct event_loop *loop, enum supervisor_order_kind kind, int signal)
{
	/* If the supervisor is gone, its channel says so next. */
	supervisor_order(loop->config.channel, (struct supervisor_order){kind, signal, 0}, NULL);
}

/* A stopped process acts on no signal until it is continued. */
static void signal_and_wake(const struct event_loop *loop, enum supervisor_order_kind kind,
			    int signal)
{
	order(loop, kind, signal);
	order(loop, kind == ORDER_SIGNAL_ALL ? kind : ORDER_SIGNAL_GROUP, SIGCONT);
}

static void enter_phase(struct event_loop *loop, enum phase phase, uint64_t length)
{
	loop->phase = phase;
	loop->deadline = clock_now() + length;
}

static void end_now(struct event_loop *loop)
{
	linger_cancel(loop->linger);
	/* An `exec` whose command has ended has nothing to kill. */
	if (loop->outcome->finished)
		loop->phase = PHASE_OVER;
	if (loop->phase >= PHASE_ENDING)
		return;
	order(loop, ORDER_END, 0);
	enter_phase(loop, PHASE_ENDING,
		    loop->config.supervisor ? SUPERVISOR_GRACE_MS : LAUNCHER_GRACE_MS);
}

static void give_up(struct event_loop *loop)
{
	loop->outcome->went_unanswered = !poll_now(loop->config.channel, POLLRDHUP);
	if (loop->config.supervisor)
		kill(loop->config.supervisor, SIGKILL);
	loop->phase = PHASE_OVER;
}

static void ask_to_end(struct event_loop *loop, enum cause cause, int signal)
{
	/* `cordon exec` ends only its own command. */
	const bool everyone =
		loop->config.supervisor && (cause == CAUSE_STOPPED || loop->config.is_detached);

	if (loop->phase != PHASE_RUNNING)
		return;
	loop->outcome->cause = cause;
	loop->outcome->stop_signal = signal;
	signal_and_wake(loop, everyone ? ORDER_SIGNAL_ALL : ORDER_SIGNAL_GROUP, signal);
	enter_phase(loop, PHASE_ASKED, GRACE_MS);
}

/* The supervisor keeps the clock, and has sent the signal. */
static void note_time_out(struct event_loop *loop)
{
	if (loop->phase != PHASE_RUNNING || linger_is_on(loop->linger))
		return;
	audit_write(&loop->outcome->audit, "limit",
		    json_pack("{s:s, s:s}", "limit", "timeout", "effect", "killed"));
	ask_to_end(loop, CAUSE_TIMEOUT, 0);
}

static void begin_linger(struct event_loop *loop, enum leftover_occasion occasion, pid_t session)
{
	const uint64_t length = occasion == LEFTOVERS_OF_ABORT
					? MIN(GRACE_MS, loop->outcome->linger)
					: loop->outcome->linger;

	linger_begin(loop->linger, occasion, session, clock_now() + length);
	loop->interrupted_before = loop->terminal->keyboard.interrupts_typed;
}

static void end_linger(struct event_loop *loop)
{
	linger_end(loop->linger, LINGER_CUT, loop->outcome->is_quiet);
	if (linger_occasion(loop->linger) == LEFTOVERS_OF_STOP)
		ask_to_end(loop, CAUSE_STOPPED, loop->stop_signal);
	else
		end_now(loop);
}

/*
 * The commands of a detached sandbox have ended earlier, and what they left may still be at work.
 */
static void stop(struct event_loop *loop, int signal)
{
	if (loop->phase != PHASE_RUNNING || linger_is_on(loop->linger))
		return;
	loop->stop_signal = signal;
	if (loop->config.is_detached)
		begin_linger(loop, LEFTOVERS_OF_STOP, 0);
	else
		ask_to_end(loop, CAUSE_STOPPED, signal);
}

static void handle_tether(struct event_loop *loop)
{
	loop->config.tether = NULL;
	if (!loop->config.keeps_nothing) {
		stop(loop, SIGTERM);
		return;
	}
	if (loop->phase == PHASE_RUNNING && loop->outcome->cause != CAUSE_LIMIT) {
		loop->outcome->cause = CAUSE_STOPPED;
		loop->outcome->stop_signal = SIGKILL;
	}
	end_now(loop);
}

static void handle_command_end(struct event_loop *loop, const struct supervisor_event *event)
{
	const bool is_orderly =
		loop->phase == PHASE_RUNNING && !loop->told_to_end && WIFEXITED(event->code);

	if (event->kind == EVENT_COMMAND_ENDED && loop->phase < PHASE_ENDING)
		begin_linger(loop, is_orderly ? LEFTOVERS_OF_RUN : LEFTOVERS_OF_ABORT, 0);
	else if (event->kind == EVENT_JOB_ENDED && is_orderly && event->pid > 0)
		begin_linger(loop, LEFTOVERS_OF_EXEC, event->pid);
	else if (event->kind == EVENT_JOB_ENDED)
		loop->phase = PHASE_OVER;
}

static void handle_deadline(struct event_loop *loop)
{
	if (linger_is_on(loop->linger)) {
		end_linger(loop);
	} else if (loop->phase == PHASE_RUNNING) {
		/* If cordon was stopped, it may not have heard yet that the command ended in time.
		 */
		if (!poll_now(loop->config.channel, POLLIN))
			note_time_out(loop);
	} else if (loop->phase == PHASE_ASKED) {
		if (loop->outcome->cause == CAUSE_FAILED)
			loop->outcome->cause = CAUSE_HANGUP;
		end_now(loop);
	} else {
		give_up(loop);
	}
}

static void check_output(struct event_loop *loop)
{
	if (loop->config.streams->output_limit.exceeded) {
		outcome_hit_limit(loop->outcome, LIMIT_OUTPUT, true);
		end_now(loop);
	}
}

static void check_reasons_to_end(struct event_loop *loop)
{
	check_output(loop);
	if (loop->outcome->audit.error < 0)
		end_now(loop);
	if (loop->config.control && control_server_stop_wanted(loop->config.control))
		stop(loop, SIGTERM);
	/* Background processes ignore Ctrl-C, so it ends the wait for them. */
	if (linger_is_on(loop->linger) &&
	    (loop->terminal->keyboard.interrupts_typed != loop->interrupted_before ||
	     !linger_advance(loop->linger)))
		end_linger(loop);
	if (clock_now() >= loop->deadline)
		handle_deadline(loop);
	if (clock_now() >= loop->answer_due)
		give_up(loop);
}

/* The kernel and the shell may each tell cordon of one hang-up. */
static void send_hang_up(struct event_loop *loop)
{
	if (!loop->hang_up_sent)
		signal_and_wake(loop, ORDER_SIGNAL_GROUP, SIGHUP);
	loop->hang_up_sent = true;
	loop->told_to_end = true;
}

/* Without a terminal nobody is left to insist, so a command that was told to end is made to. */
static void check_hang_up(struct event_loop *loop)
{
	if (loop->terminal->gone && !loop->terminal_gone) {
		loop->terminal_gone = true;
		if (!signal_is_ignored(SIGHUP))
			send_hang_up(loop);
	}
	if (loop->terminal_gone && loop->told_to_end && loop->phase == PHASE_RUNNING)
		enter_phase(loop, PHASE_ASKED, GRACE_MS);
}

static void resume(struct event_loop *loop)
{
	loop->told_to_stop = false;
	if (loop->outcome->started)
		terminal_resume(loop->terminal);
	order(loop, ORDER_SIGNAL_GROUP, SIGCONT);
}

static void handle_stop(struct event_loop *loop)
{
	const struct keyboard *keyboard = &loop->terminal->keyboard;
	/* In raw mode the key did not reach the script or the make that started cordon. */
	bool whole_group = keyboard->suspend_typed && tcgetpgrp(keyboard->fd.raw) == getpgrp();
	bool has_job_control = host_fd_valid(loop->terminal->master) || loop->told_to_stop;

	if (!has_job_control || loop->phase != PHASE_RUNNING)
		return;
	terminal_pause(loop->terminal, loop->deadline);
	signals_suspend(whole_group, loop->deadline);
	resume(loop);
}

/* The command may ignore the signal, but a launcher that is stopped would not even pass it on. */
static void expect_answer(struct event_loop *loop)
{
	if (loop->config.supervisor || loop->answer_due != NEVER || loop->outcome->finished)
		return;
	order(loop, ORDER_LIST_PROCESSES, 0);
	loop->answer_due = clock_now() + LAUNCHER_GRACE_MS;
}

static void handle_signal(struct event_loop *loop, struct caught_signal caught)
{
	const bool private_terminal = host_fd_valid(loop->terminal->master);
	const int number = caught.number;
	enum supervisor_order_kind whom =
		caught.from_terminal ? ORDER_SIGNAL_GROUP : ORDER_SIGNAL_COMMAND;
	const bool asks_to_end = number == SIGINT || number == SIGTERM || number == SIGHUP;

	if (asks_to_end)
		expect_answer(loop);
	if (linger_is_on(loop->linger) && (asks_to_end || number == SIGQUIT)) {
		end_linger(loop);
	} else if (loop->config.signals_stop && asks_to_end) {
		stop(loop, number);
	} else if (number == SIGCONT) {
		resume(loop);
	} else if (number == SIGWINCH && private_terminal) {
		terminal_resize(loop->terminal);
	} else if (number == SIGTSTP) {
		loop->told_to_stop = true;
		order(loop, ORDER_SIGNAL_GROUP, number);
	} else if (number == SIGHUP && private_terminal && tty_hung_up(loop->terminal->screen)) {
		send_hang_up(loop);
	} else if (number == SIGHUP || number == SIGTERM) {
		loop->told_to_end = true;
		signal_and_wake(loop, whom, number);
	} else {
		order(loop, whom, number);
	}
}

/* `cordon exec` learns from the launcher how its command's output is to be treated. */
static void adopt_terms(struct event_loop *loop, struct job_terms terms)
{
	loop->outcome->limits.output = terms.output_limit;
	loop->outcome->linger = terms.linger;
	loop->config.signals_stop |= terms.is_for_ci;
	streams_restrict(loop->config.streams, terms.output_limit, terms.is_for_ci);
	if (terms.allows_clipboard)
		streams_allow_clipboard(loop->config.streams);
}

static void handle_ready(struct event_loop *loop, struct wire_reader tail)
{
	if (loop->config.supervisor)
		bequest_release(loop->config.supervisor);
	else
		adopt_terms(loop, job_terms_decode(tail));
	terminal_resume(loop->terminal);
}

static void handle_own_event(struct event_loop *loop, const struct supervisor_event *event,
			     struct wire_reader tail)
{
	const bool is_end = event->kind == EVENT_COMMAND_ENDED || event->kind == EVENT_JOB_ENDED;

	/* A line about the event belongs after what the guest printed before it. */
	if (event->kind != EVENT_READY)
		streams_catch_up(loop->config.streams);
	if (event->usage.timed_out)
		note_time_out(loop);
	if (is_end || event->kind == EVENT_PROCESSES)
		loop->answer_due = NEVER;
	loop->was_cut_by_clock = event->usage.ended_by == LIMIT_TIME;
	supervisor_events_record(loop->outcome, event, tail);
	if (event->kind == EVENT_READY)
		handle_ready(loop, tail);
	else if (event->kind == EVENT_JOB_ACCOUNT && loop->config.account)
		text_replace(loop->config.account, text_copy(wire_get_string(&tail)));
	else if (event->kind == EVENT_STOPPED)
		handle_stop(loop);
	else if (event->kind == EVENT_TRACED && loop->config.printer)
		trace_print(loop->config.printer, tail, loop->deadline);
	else if (event->kind == EVENT_FINISHED || event->kind == EVENT_FAILED)
		loop->phase = PHASE_OVER;
	else if (is_end)
		handle_command_end(loop, event);
	if (linger_is_on(loop->linger) && (is_end || event->kind == EVENT_PROCESSES) &&
	    !linger_look(loop->linger, tail))
		end_linger(loop);
}

static void handle_event(struct event_loop *loop)
{
	const struct event_loop_config *config = &loop->config;
	struct supervisor_event event;
	struct wire_reader tail;

	if (supervisor_next_event(config->channel, &event, &tail) <= 0) {
		give_up(loop);
		return;
	}
	/* A traced call may use an address whose name still waits in the other channel. */
	if ((event.kind == EVENT_JOB_ENDED || event.kind == EVENT_TRACED) && config->network)
		network_catch_up(config->network, loop->terminal, loop->outcome);
	if (event.job != 0 && config->control)
		control_server_forward(config->control, &event, tail);
	else if (event.kind == EVENT_SHOWN && config->control)
		control_server_note_shown(config->control, event.code);
	else if (event.kind == EVENT_JOURNAL_GREW && config->control)
		control_server_note_growth(config->control);
	else
		handle_own_event(loop, &event, tail);
	if (config->observe && !config->observe(config->self, &event))
		end_now(loop);
}

static void wait_for_work(const struct event_loop *loop, struct pollfd watches[WATCH_COUNT])
{
	const struct event_loop_config *config = &loop->config;
	const bool takes_requests = config->control && loop->outcome->started;
	uint64_t due = MIN(MIN(loop->deadline, loop->answer_due), linger_due(loop->linger));

	for (int i = 0; i < WATCH_COUNT; i++)
		watches[i] = (struct pollfd){.fd = -1};
	watches[WATCH_EVENTS] = (struct pollfd){.fd = config->channel.raw, .events = POLLIN};
	watches[WATCH_CONTROL] = (struct pollfd){
		.fd = takes_requests ? control_server_descriptor(config->control).raw : -1,
		.events = POLLIN};
	watches[WATCH_SIGNALS] = (struct pollfd){.fd = loop->config.signals.raw, .events = POLLIN};
	watches[WATCH_CONTROLLING] = (struct pollfd){.fd = loop->controlling.raw};
	if (config->tether && takes_requests)
		watches[WATCH_TETHER] =
			(struct pollfd){.fd = config->tether->raw, .events = POLLIN};
	watches[WATCH_INPUT] = input_relay_watch(&config->streams->input);
	output_relay_watch(&config->streams->relays[STDOUT_FILENO], watches + WATCH_OUTPUT);
	output_relay_watch(&config->streams->relays[STDERR_FILENO], watches + WATCH_ERRORS);

	const uint64_t terminals = terminal_watch(loop->terminal, watches + WATCH_TERMINAL);

	due = MIN(due, terminals);
	if (config->control)
		watchers_watch(control_server_watchers(config->control), watches + WATCH_WATCHERS);
	if (config->network) {
		const uint64_t networks = network_watch(config->network, watches + WATCH_NETWORK);

		due = MIN(due, networks);
	}
	poll(watches, WATCH_COUNT,
	     clock_until(config->printer ? MIN(due, config->printer->due) : due));
}

static void turn(struct event_loop *loop)
{
	struct streams *streams = loop->config.streams;
	struct pollfd watches[WATCH_COUNT];
	struct caught_signal caught;

	wait_for_work(loop, watches);
	/* Events come first, so that the terminal is raw before any output is shown. */
	if (watches[WATCH_EVENTS].revents)
		handle_event(loop);
	if (loop->phase == PHASE_OVER)
		return;
	if (watches[WATCH_INPUT].revents)
		input_relay_advance(&streams->input);
	output_relay_advance(&streams->relays[STDOUT_FILENO], watches + WATCH_OUTPUT);
	output_relay_advance(&streams->relays[STDERR_FILENO], watches + WATCH_ERRORS);
	if (watches[WATCH_CONTROL].revents)
		control_server_advance(loop->config.control);
	if (loop->config.printer)
		trace_catch_up(loop->config.printer);
	if (loop->config.network)
		network_advance(loop->config.network, watches + WATCH_NETWORK, loop->terminal,
				loop->outcome);
	if (loop->config.control)
		watchers_advance(control_server_watchers(loop->config.control),
				 watches + WATCH_WATCHERS, loop->config.network);
	while (watches[WATCH_SIGNALS].revents && signals_next(loop->config.signals, &caught))
		handle_signal(loop, caught);
	if (watches[WATCH_CONTROLLING].revents) {
		loop->terminal_gone = true;
		host_fd_close(&loop->controlling);
	}
	if (watches[WATCH_TETHER].revents)
		handle_tether(loop);
	terminal_advance(loop->terminal, watches + WATCH_TERMINAL);
	say_catch_up();
	check_hang_up(loop);
	check_reasons_to_end(loop);
}

static void reap(struct event_loop *loop)
{
	int status = 0;

	if (!loop->config.supervisor)
		return;
	shutdown(loop->config.channel.raw, SHUT_RDWR);
	TEMP_FAILURE_RETRY(waitpid(loop->config.supervisor, &status, 0));
	if (!loop->outcome->finished)
		supervisor_events_record_loss(loop->outcome, status);
}

/* Without raw mode, Ctrl-C would also have reached the script or the make that started cordon. */
static void share_interrupt(const struct event_loop *loop)
{
	const struct keyboard *keyboard = &loop->terminal->keyboard;

	if (keyboard->interrupts_typed && loop->outcome->cause == CAUSE_SIGNALED &&
	    WTERMSIG(loop->outcome->wait_status) == SIGINT &&
	    tcgetpgrp(keyboard->fd.raw) == getpgrp())
		kill(0, SIGINT);
}

static void check_losses(struct event_loop *loop)
{
	struct problem problem = {0};

	if (linger_is_on(loop->linger))
		linger_end(loop->linger, loop->was_cut_by_clock ? LINGER_CUT : LINGER_GONE,
			   loop->outcome->is_quiet);
	if (linger_loss(loop->linger))
		outcome_lose(loop->outcome, linger_loss(loop->linger));
	if (streams_check(loop->config.streams, &problem) < 0)
		outcome_lose(loop->outcome, &problem);
}

void event_loop_run(const struct event_loop_config *config)
{
	struct streams *streams = config->streams;
	struct outcome *outcome = config->outcome;
	const uint64_t start = clock_now();
	const uint64_t end = outcome->deadline ?: NEVER;
	scoped_linger linger = linger_new(config->channel, streams->guest[STDIN_FILENO]);
	struct event_loop loop = {
		.config = *config,
		.terminal = &streams->terminal,
		.outcome = outcome,
		.controlling = HOST_FD_NONE,
		.deadline = end,
		.answer_due = NEVER,
		.linger = linger,
	};

	streams_hand_over(streams);
	if (!host_fd_valid(streams->terminal.master))
		host_fd_open("/dev/tty", O_RDONLY | O_NONBLOCK, &loop.controlling);
	say_stop_waiting();
	while (loop.phase != PHASE_OVER)
		turn(&loop);
	outcome->elapsed = clock_now() - start;
	host_fd_close(&loop.controlling);
	reap(&loop);
	if (config->network)
		network_stop_asking(config->network);
	streams_finish(streams, end == NEVER ? NEVER : MAX(end, clock_now()) + GRACE_MS);
	check_output(&loop);
	check_losses(&loop);
	if (config->network)
		network_finish(config->network, outcome);
	say_resume_waiting(end);
	share_interrupt(&loop);
}
