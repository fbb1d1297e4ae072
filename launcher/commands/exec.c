/* `cordon exec`. */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/duration.h"
#include "cli/masking/masking.h"
#include "cli/options.h"
#include "cli/output_path.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/evidence/exec_report.h"
#include "launcher/host/descriptor_limit.h"
#include "launcher/linger/group_end.h"
#include "launcher/run/event_loop.h"
#include "launcher/run/signals.h"
#include "launcher/streams/streams.h"
#include "policy/environment.h"
#include "protocol/job.h"
#include "state/control_client.h"

enum {
	RECORDING_MS = 2000
};

struct request {
	struct text_list variables;
	char *directory;
	uint64_t timeout;
	bool stops_group;
	char *log;
	char *report;
	char *name;
	char **command;
};

static char *choose_directory(const struct request *request, const struct remote *remote)
{
	scoped_free char *current = getcwd(NULL, 0);

	if (request->directory)
		return text_copy(request->directory);
	return current && remote->target && path_within(current, remote->target)
		       ? move_pointer(&current)
		       : text_copy("");
}

static int describe(const struct request *request, const struct remote *remote,
		    const struct streams *streams, struct host_fd *out)
{
	scoped_free char *directory = choose_directory(request, remote);
	scoped_list variables = {0};

	if (host_fd_valid(streams->guest_terminal))
		environment_set(&variables, "TERM", getenv("TERM"));
	for (size_t i = 0; i < request->variables.count; i++) {
		scoped_free char *name = text_copy(request->variables.items[i]);
		char *value = name;

		strsep(&value, "=");
		environment_set(&variables, name, value ? value : getenv(name));
	}
	return control_describe_job(directory, request->command, variables.items, out);
}

static void add_if_valid(struct passed_fds *fds, struct host_fd fd)
{
	if (host_fd_valid(fd))
		fds->items[fds->count++] = fd;
}

static int submit(const struct request *request, const struct remote *remote,
		  const struct streams *streams, uint64_t deadline, struct problem *problem)
{
	scoped_fd description = HOST_FD_NONE;
	const int err = describe(request, remote, streams, &description);
	struct passed_fds fds = {
		{description, streams->guest[0], streams->guest[1], streams->guest[2]},
		JOB_TERMINAL_FD};

	if (err < 0)
		return problem_set(problem, err, "cannot pass the command on: %s", strerror(-err));
	add_if_valid(&fds, streams->guest_terminal);

	struct control_request asked = {.kind = CONTROL_EXEC, .text = CONTROL_AWAIT_CLIENT};

	asked.deadline = deadline;
	return remote_request(remote, asked, &fds, problem);
}

/* An output whose reader has gone is closed by now, so its writers get SIGPIPE. */
static void hand_over_outputs(const struct remote *remote, const struct streams *streams,
			      const struct outcome *outcome)
{
	const struct control_last_message last_message = {
		.timed_out = outcome->cause == CAUSE_TIMEOUT,
		.printed_too_much = streams->output_limit.exceeded,
		.stop_signal = outcome->cause == CAUSE_STOPPED ? (uint8_t)outcome->stop_signal : 0,
		.has_failed = outcome->cause == CAUSE_FAILED};
	struct passed_fds outputs = {0};

	add_if_valid(&outputs, streams->terminal.master);
	add_if_valid(&outputs, streams->relays[STDOUT_FILENO].from);
	add_if_valid(&outputs, streams->relays[STDERR_FILENO].from);
	seqpacket_send(remote->socket, &last_message, sizeof(last_message), &outputs, 0);
}

/* Then whatever the operator does next finds this step in the report and the audit log. */
static void await_record(const struct remote *remote, const struct outcome *outcome)
{
	if (outcome->finished)
		poll_until(remote->socket, POLLRDHUP, clock_now() + RECORDING_MS);
}

static void explain_ending(const struct request *request, const struct remote *remote,
			   struct outcome *outcome)
{
	scoped_free char *limit = duration_format(request->timeout);

	if (outcome->cause == CAUSE_TIMEOUT)
		say("timed out after %s; raise the time-out to give the command longer", limit);
	else if (outcome->interpreter)
		say("'%s' needs the interpreter '%s', which is not in the sandbox",
		    request->command[0], outcome->interpreter);
	else if (outcome->cause == CAUSE_NOT_FOUND)
		say("'%s': command not found in sandbox %s", request->command[0], remote->name);
	else if (outcome->cause == CAUSE_CANNOT_EXECUTE)
		say("cannot run '%s': %s%s", request->command[0], strerror(outcome->exec_error),
		    outcome->exec_error == ENOTDIR ? "; choose a --workdir that the sandbox has"
						   : "");
	else if (outcome->went_unanswered)
		problem_set(&outcome->problem, -ETIMEDOUT,
			    "sandbox %s does not answer, so the command may still run; if its "
			    "cordon is stopped, continue that",
			    remote->name);
	else if (!outcome->finished)
		problem_set(&outcome->problem, -EPIPE, "sandbox %s ended before the command did",
			    remote->name);
}

static bool note_group(void *group, const struct supervisor_event *event)
{
	if (event->kind == EVENT_STARTED)
		*(pid_t *)group = event->pid;
	return true;
}

static int open_outputs(const struct request *request, const char *project,
			struct exec_report *report, struct problem *problem)
{
	int err = output_path_check(project, "log", request->log, problem);

	if (err == 0 && request->log && (err = say_to_file(request->log)) < 0)
		problem_set(problem, err, "cannot open --log '%s': %s; choose a writable place",
			    request->log, strerror(-err));
	if (err == 0)
		err = output_path_check(project, "report", request->report, problem);
	return err == 0 && request->report ? exec_report_open(report, request->report, problem)
					   : err;
}

static void run(const struct request *request, struct exec_report *report, struct outcome *outcome)
{
	struct problem *problem = &outcome->problem;
	scoped_remote remote = REMOTE_NONE;
	scoped_streams streams = streams_none();
	scoped_fd signals = HOST_FD_NONE;
	struct problem unreached = {0};
	pid_t group = 0;
	int err = remote_connect(&remote, request->name, &unreached);

	/* The report also tells of a sandbox that cannot be reached. */
	if (open_outputs(request, remote.name ? remote.target : ".", report, problem) < 0)
		return;
	*problem = unreached;
	if (err == 0 && signals_catch(&signals) < 0)
		err = problem_set(problem, last_error(),
				  "cannot catch signals: %s; check 'ulimit -n'", strerror(errno));
	if (err == 0)
		err = streams_open(&streams, RELAY_ALL, problem);
	outcome_start_clock(outcome, request->timeout);
	descriptor_limit_raise(); /* it bounds those that all of the user's clients have in flight
				   */
	if (err != 0 || submit(request, &remote, &streams, outcome->deadline, problem) < 0)
		return;
	event_loop_run(&(struct event_loop_config){.channel = remote.socket,
						   .streams = &streams,
						   .signals = signals,
						   .outcome = outcome,
						   .account = &report->account,
						   .signals_stop = request->stops_group,
						   .observe = note_group,
						   .self = &group});
	if (group > 0 && outcome->finished &&
	    (outcome->cause == CAUSE_TIMEOUT || outcome->cause == CAUSE_STOPPED))
		group_end(remote.socket, group);
	hand_over_outputs(&remote, &streams, outcome);
	await_record(&remote, outcome);
	explain_ending(request, &remote, outcome);
}

/* Options may follow the name too. With no name, `--` must come before the command. */
static int parse(char **argv, struct request *request, bool *help, struct problem *problem)
{
	struct arguments arguments;
	int err = options_parse(argv, exec_command.settings, request, &arguments, problem);

	*help = arguments.help;
	if (err == 0 && arguments.operands[0] && !text_equal(arguments.operands[-1], "--")) {
		char **rest = arguments.operands;
		char *name = rest[0];

		request->name = text_copy(name);
		rest[0] = argv[0];
		err = options_parse(rest, exec_command.settings, request, &arguments, problem);
		rest[0] = name;
	}
	masking_add_variables(request->variables.items);
	*help |= arguments.help;
	request->command = arguments.operands;
	if (err == 0 && !*help && !request->command[0])
		return problem_set(problem, -EINVAL,
				   "no command to run; the usage is: cordon exec %s",
				   exec_command.usage);
	return err;
}

/* Returns the exit status. */
static int finish(const struct request *request, const struct exec_report *report,
		  struct outcome *outcome)
{
	struct problem loss = {0};
	int err = say_check_file();

	if (err < 0) {
		problem_set(&loss, err, "cannot write --log '%s': %s; choose another place",
			    request->log, strerror(-err));
		if (outcome_lose(outcome, &loss))
			say("%s", loss.text);
	}
	err = exec_report_write(report, outcome);
	if (err == 0)
		return outcome_exit_status(outcome);
	say("cannot write --report '%s': %s; choose another place", request->report,
	    strerror(-err));
	return STATUS_FAILED;
}

static int exec_main(char **argv)
{
	scoped_outcome outcome = {0};
	__attribute__((cleanup(exec_report_close))) struct exec_report report = {0};
	struct request request = {0};
	bool help = false;
	const int err = parse(argv, &request, &help, &outcome.problem);

	if (err == 0 && help)
		command_print_help(&exec_command);
	else if (err == 0)
		run(&request, &report, &outcome);
	if (outcome.problem.text[0])
		say("%s", outcome.problem.text);

	const int status = err == 0 && help ? 0 : finish(&request, &report, &outcome);

	free(request.name);
	setting_free_all(exec_command.settings, &request);
	return status;
}

const struct command exec_command = {
	.name = "exec",
	.summary = "run another command in a running sandbox",
	.main = exec_main,
	.usage = "[OPTION...] [NAME] [--] COMMAND [ARG...]",
	.description =
		"Runs COMMAND in a running sandbox, with its files, loopback, policy and limits,\n"
		"and exits with its status. What it leaves running stays until the sandbox ends.\n"
		"Without NAME, put -- before the command.",
	.settings =
		(const struct setting[]){
			{"env", 'e', SETTING_VARIABLES, offsetof(struct request, variables),
			 "NAME[=VALUE]", "pass or set a variable"},
			{"workdir", 'w', SETTING_TEXT, offsetof(struct request, directory), "DIR",
			 "start there, inside the sandbox"},
			{"timeout", 0, SETTING_DURATION, offsetof(struct request, timeout),
			 "DURATION", "then end the command's process group"},
			{"stop-group", 0, SETTING_FLAG, offsetof(struct request, stops_group), NULL,
			 "end that group at SIGINT, SIGTERM or SIGHUP too"},
			{"log", 0, SETTING_TEXT, offsetof(struct request, log), "FILE",
			 "append cordon's own lines to FILE"},
			{"report", 0, SETTING_TEXT, offsetof(struct request, report), "FILE",
			 "write how the command ended, as JSON"},
			{0}},
};
