/* `cordon run`, from its options to its exit status. */
#include <fcntl.h>
#include <linux/close_range.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/attend.h"
#include "cli/command.h"
#include "cli/conclude.h"
#include "cli/explain.h"
#include "cli/hints.h"
#include "cli/policy_read.h"
#include "cli/report.h"
#include "cli/say.h"
#include "cli/setup.h"
#include "cli/signals.h"
#include "cli/status.h"
#include "policy/duration.h"
#include "policy/environment.h"

/* Takes ownership of `hint`, which may be NULL. */
static void say_hint(char *hint)
{
	if (hint)
		say("%s", hint);
	free(hint);
}

static void say_ending(const struct policy *policy, const struct lookup *lookup,
		       struct outcome *outcome)
{
	if (outcome->cause == CAUSE_TIMEOUT) {
		scoped_free char *limit = duration_format(policy->timeout);

		say("timed out after %s; raise --timeout to give the command longer", limit);
	} else if (outcome->cause == CAUSE_HANGUP) {
		say("the terminal hung up and the command did not end, so it was killed");
	} else if (outcome->cause == CAUSE_NOT_FOUND || outcome->cause == CAUSE_CANNOT_EXECUTE) {
		scoped_free char *reason = describe_not_started(lookup, outcome);

		problem_set(&outcome->problem, -outcome->exec_error, "%s", reason);
	}
	if (outcome->problem.text[0])
		say("%s", outcome->problem.text);
}

static void say_summary(const struct setup *setup, const struct lookup *lookup,
			const struct outcome *outcome)
{
	int status = outcome_exit_status(outcome);

	if (outcome->cause == CAUSE_EXITED && status == STATUS_NOT_FOUND)
		say_hint(hint_env_interpreter(lookup));
	if (outcome->cause == CAUSE_EXITED && status != 0)
		say_hint(hint_repository(lookup->layout));
	for (size_t i = 0; status != 0 && i < outcome->hints.count; i++)
		say("%s", outcome->hints.items[i]);
	conclude_say(setup, outcome);
}

static void run_prepared(const struct policy *policy, char **command, struct setup *setup,
			 struct streams *streams, struct host_fd signals, struct outcome *outcome)
{
	scoped_free char *path = text_copy(environment_get(setup->environment.items, "PATH"));
	const struct lookup lookup = {&setup->layout, command[0], path};

	if (setup->layout.target)
		outcome->target = text_copy(setup->layout.target);
	if (!policy->quiet)
		say_hint(hint_shadowed(&lookup));
	attend_sandbox(policy, setup, command, streams, signals, outcome);
	conclude_run(policy, setup, outcome);
	say_ending(policy, &lookup, outcome);
	if (!policy->quiet)
		say_summary(setup, &lookup, outcome);
}

/* Returns an error only if the supervisor was never tried. */
static int run(const struct policy *policy, char **command, struct outcome *outcome)
{
	scoped_fd signals = HOST_FD_NONE;
	scoped_streams streams = streams_none();
	scoped_setup setup = SETUP_NONE;
	/* From here on no signal can leave a sandbox directory or a raw terminal behind. */
	int err = signals_catch(&signals);

	if (err < 0) {
		explain_setup(STEP_RESOURCES, -err, "", &outcome->problem);
		return err;
	}
	/* Where this fails, the supervisor's own sweep is left. */
	syscall(SYS_close_range, STREAM_COUNT, ~0U, CLOSE_RANGE_CLOEXEC);
	err = streams_open(&streams, &outcome->problem);
	if (err == 0)
		err = setup_open(&setup, policy, command, &outcome->problem);
	if (err == 0)
		run_prepared(policy, command, &setup, &streams, signals, outcome);
	return err;
}

/* Root is given up first, so that these files are made as the user, and only where the user may. */
static void open_outputs(const struct policy *policy, struct host_fd *report,
			 struct outcome *outcome)
{
	struct problem *problem = &outcome->problem;

	if (policy->user)
		account_become(policy->user, problem);
	if (policy->audit)
		audit_open(&outcome->audit, policy->audit, problem);

	int err = policy->log ? say_to_file(policy->log) : 0;

	if (err < 0)
		problem_set(problem, err, "cannot open --log '%s': %s; choose a writable place",
			    policy->log, strerror(-err));
	if (!policy->report)
		return;
	/* Appending keeps `--report /dev/stdout` from overwriting the command's output. */
	err = host_fd_open(policy->report, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, report);
	if (err < 0)
		problem_set(problem, err, "cannot open --report '%s': %s; choose a writable place",
			    policy->report, strerror(-err));
}

static int run_main(char **argv)
{
	scoped_policy policy = {0};
	scoped_outcome outcome = {0};
	scoped_fd report = HOST_FD_NONE;
	struct problem *problem = &outcome.problem;
	struct arguments arguments = {0};

	if (policy_read(argv, policy_settings, &policy, &arguments, problem) == 0 &&
	    arguments.help) {
		command_print_help(&run_command);
		return 0;
	}
	if (!arguments.operands[0])
		problem_set(problem, -EINVAL, "no command to run; try 'cordon run -- make test'");
	open_outputs(&policy, &report, &outcome);
	if (problem->text[0] || run(&policy, arguments.operands, &outcome) < 0)
		say("%s", problem->text);

	int err = host_fd_valid(report) ? report_write(report, &outcome) : 0;

	if (err < 0) {
		say("cannot write --report '%s': %s", policy.report, strerror(-err));
		return STATUS_FAILED;
	}
	return outcome_exit_status(&outcome);
}

const struct command run_command = {
	.name = "run",
	.summary = "run a command in a sandbox",
	.main = run_main,
	.usage = "[OPTION...] [--] COMMAND [ARG...]",
	.description =
		"Runs COMMAND with the project and the system directories in view, an empty home,\n"
		"a clean environment and only a loopback. Nothing that it writes reaches the "
		"host.\n"
		"\n"
		"The exit status is the command's, or 128+N after signal N; 124 after --timeout,\n"
		"125 if cordon fails, 126 if COMMAND cannot be run, and 127 if it is not found.",
	.settings = policy_settings,
};
