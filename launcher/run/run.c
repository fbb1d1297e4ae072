/* `cordon run`, from its options to its exit status. */
#include "launcher/run/run.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/variables.h"
#include "cli/duration.h"
#include "cli/output_path.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/evidence/audit_events.h"
#include "launcher/evidence/ci_files.h"
#include "launcher/evidence/ci_summary.h"
#include "launcher/evidence/hints.h"
#include "launcher/evidence/report.h"
#include "launcher/evidence/root_hint.h"
#include "launcher/evidence/steps.h"
#include "launcher/host/explain.h"
#include "launcher/host/noexec.h"
#include "launcher/linger/linger.h"
#include "launcher/run/launch.h"
#include "launcher/run/results.h"
#include "launcher/run/session.h"
#include "launcher/run/signals.h"
#include "launcher/setup/claim.h"
#include "launcher/setup/origin.h"
#include "launcher/setup/setup.h"
#include "policy/agent.h"
#include "policy/resolve/agent_files.h"
#include "state/catalog.h"
#include "trace/printer.h"

/* Takes ownership of `hint`, which may be NULL. */
static void say_hint(char *hint)
{
	if (hint)
		say("%s", hint);
	free(hint);
}

static void say_ending(const struct policy *policy, const struct command_lookup *lookup,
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

static void say_summary(const struct setup *setup, const struct command_lookup *lookup,
			struct outcome *outcome)
{
	int status = outcome_exit_status(outcome);

	if (outcome->cause == CAUSE_EXITED && status == STATUS_NOT_FOUND)
		say_hint(hint_env_interpreter(lookup));
	if (outcome->cause == CAUSE_EXITED && status != 0)
		say_hint(hint_repository(lookup->layout));
	if (outcome->cause == CAUSE_EXITED && status != 0)
		say_hint(hint_foreign_target(lookup->layout));
	if (outcome->cause == CAUSE_EXITED && status != 0 && status != STATUS_CANNOT_EXECUTE)
		say_hint(noexec_hint(setup->resolved.state.path, setup->resolved.layout.target));
	for (size_t i = 0;
	     status != 0 && outcome->cause != CAUSE_STOPPED && i < outcome->hints.count; i++)
		say("%s", outcome->hints.items[i]);
	if (status != 0 && outcome->cause != CAUSE_STOPPED && outcome->refused_call)
		say("%s", outcome->refused_call);
	if (status != 0 && outcome->cause != CAUSE_STOPPED)
		profile_use_tell(&outcome->calls);
	results_say(setup, outcome);
}

static void run_prepared(struct launch *launch)
{
	const struct policy *policy = launch->policy;
	struct setup *setup = launch->setup;
	struct outcome *outcome = launch->outcome;
	scoped_free char *path =
		text_copy(environment_get(setup->resolved.environment.items, "PATH"));
	const struct command_lookup lookup = {
		&setup->resolved.layout, launch->command[0] ? launch->command[0] : "", path,
		policy->command.count ? policy->command.items[0] : NULL};

	outcome->target = text_copy_optional(setup->resolved.layout.target);
	outcome->layout = &setup->resolved.layout;
	outcome->calls = (struct profile_use){.is_known = true,
					      .profile = setup->profile,
					      .file = text_copy_optional(setup->profile_file),
					      .learns = policy->learns_calls};
	for (size_t i = 0; i < lookup.layout->with.warnings.count; i++)
		say("%s", lookup.layout->with.warnings.items[i]);
	if (!policy->quiet) {
		if (!agent_has_login(policy, lookup.layout))
			say_hint(agent_hint_no_key(policy));
		say_hint(hint_shadowed(&lookup));
		say_hint(hint_git_options(lookup.layout));
	}
	if (!policy->quiet && policy_keeps_journal(policy))
		launch->host_moves = host_moves_begin(&setup->sandbox);
	host_moves_check(&launch->host_moves);
	audit_event_start(outcome, policy, setup, launch->command);
	report_write_unfinished(outcome);
	if (outcome->audit.error == 0)
		launch_sandbox(launch);
	if (launch->printer)
		trace_finish(launch->printer, &outcome->problem);
	results_collect(policy, setup, outcome);
	if (outcome->kept_name)
		host_moves_check(&launch->host_moves);
	say_ending(policy, &lookup, outcome);
	if (outcome_exit_status(outcome) == STATUS_NOT_FOUND)
		root_hint_check_command(outcome, launch->command, policy->root);
	if (!policy->quiet)
		say_summary(setup, &lookup, outcome);
	outcome->layout = NULL;
}

static int open_streams(const struct policy *policy, struct streams *streams,
			struct problem *problem)
{
	const bool is_watched = policy->limits.output || policy->ci;
	const int err =
		policy->detach
			? streams_open_null(streams)
			: streams_open(streams, is_watched ? RELAY_OUTPUT : RELAY_NONE, problem);

	if (err < 0)
		explain_setup(STEP_RESOURCES, -err, "", problem);
	else if (is_watched && !policy->detach)
		streams_restrict(streams, policy->limits.output, policy->ci);
	if (policy->allow_clipboard)
		streams_allow_clipboard(streams);
	return err;
}

/* Returns an error only if the supervisor was never tried. */
static int run(const struct run_request *request, struct control_server *control,
	       struct outcome *outcome)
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
	err = open_streams(request->policy, &streams, &outcome->problem);
	if (err == 0)
		err = setup_open(&setup, request->policy, request->command, &outcome->problem);
	if (err == 0)
		run_prepared(&(struct launch){request->policy, request->command, &setup, &streams,
					      signals, outcome, control, request->printer,
					      request->starter, request->session,
					      .host_moves = {0}});
	return err;
}

/* The files are then that run's, and other ones would not help. */
static void blame_running_sandbox(const struct policy *policy, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	scoped_sandbox sandbox = SANDBOX_NONE;

	if (policy->name && catalog_open_state(&state, &(struct problem){0}) == 0 &&
	    catalog_peek(&state, policy->name, &sandbox) == 0 && sandbox.running)
		claim_refuse_running(policy->name, problem);
}

static const char *project_of(const struct policy *policy)
{
	return policy->no_target ? NULL : policy->target ?: ".";
}

static bool may_open(const struct policy *policy, const char *option, const char *path,
		     struct problem *problem)
{
	return path && output_path_check(project_of(policy), option, path, problem) == 0;
}

/* Root is given up first, so that these files are made as the user, and only where the user may. */
static void open_outputs(struct policy *policy, struct outcome *outcome)
{
	struct problem *problem = &outcome->problem;
	struct problem failure = {0};

	if (policy->user)
		account_become(policy->user, problem);
	/* The checks below need to know the project. */
	if (policy->from && !problem->text[0])
		origin_adopt(policy, problem);
	ci_place_evidence(policy, problem);

	bool is_taken = may_open(policy, "audit", policy->audit, &failure) &&
			audit_open(&outcome->audit, policy->audit, &failure) == -EAGAIN;
	const int err =
		may_open(policy, "log", policy->log, &failure) ? say_to_file(policy->log) : 0;

	if (err < 0)
		problem_set(&failure, err, "cannot open --log '%s': %s; choose a writable place",
			    policy->log, strerror(-err));
	output_path_check(project_of(policy), "keep-programs", policy->keep_programs, &failure);
	output_path_check(project_of(policy), "core-dir", policy->core_directory, &failure);
	if (may_open(policy, "report", policy->report, &failure))
		is_taken |= report_file_open(&outcome->report, policy->report, &failure) == -EAGAIN;
	if (is_taken)
		blame_running_sandbox(policy, problem);
	if (failure.text[0])
		problem_set(problem, -EIO, "%s", failure.text);
	if (outcome->audit.lacks_exit)
		audit_end_earlier_run(&outcome->audit, report_unknown_ending());
	steps_continue_job(outcome);
}

static void check_request(const struct run_request *request, struct problem *problem)
{
	const struct policy *policy = request->policy;

	if (!request->command[0] && !policy->detach)
		problem_set(problem, -EINVAL, "no command to run; try 'cordon run -- make test'");
	if (policy->limits.pids > MOST_PIDS)
		problem_set(problem, -EINVAL,
			    "--pids is above what a sandbox can have; write at most %d", MOST_PIDS);
	if (policy->stacks && !policy->audit && !policy->ci && !request->printer)
		problem_set(
			problem, -EINVAL,
			"--stacks has nowhere to write; add --audit FILE, or use 'cordon trace'");
}

static void check_log(const struct policy *policy, struct outcome *outcome)
{
	struct problem problem = {0};
	const int err = say_check_file();

	if (err == 0)
		return;
	problem_set(&problem, err,
		    "cannot write --log '%s': %s; some lines are lost, so make room or choose "
		    "another place",
		    policy->log, strerror(-err));
	if (outcome_lose(outcome, &problem))
		say("%s", problem.text);
}

static int run_and_record(const struct run_request *request)
{
	struct policy *policy = request->policy;

	policy->limits.kills_largest = text_equal(policy->on_memory ?: "", "process");

	scoped_control_server control = control_server_new();
	scoped_outcome outcome = {.problem = *request->problem,
				  .timeout = policy->timeout,
				  .linger = policy->linger ? policy->linger : USUAL_LINGER_MS,
				  .is_quiet = policy->quiet,
				  .has_root = policy->root,
				  .job = policy->ci ? policy->name : NULL,
				  .muted = &policy->network.muted,
				  .limits = limits_with_defaults(policy->limits),
				  .missed = policy->network.learns ? json_array() : NULL};
	struct problem *problem = &outcome.problem;

	check_request(request, problem);
	open_outputs(policy, &outcome);

	scoped_step step = {0};

	/* The steps of a detached sandbox are its jobs. */
	if (policy->detach)
		report_write_unfinished(&outcome);
	else
		step = step_begin(&outcome, STEP_OF_RUN, request->command);
	if (request->printer && !problem->text[0] &&
	    output_path_check(project_of(policy), "output", request->printer->path, problem) == 0)
		trace_open(request->printer, problem);
	if (problem->text[0] || run(request, control, &outcome) < 0) {
		policy_blame(policy, problem);
		say("%s", problem->text);
	}
	check_log(policy, &outcome);
	audit_event_start(&outcome, policy, NULL, request->command);
	audit_event_exit(&outcome);
	if (policy->detach && !outcome.started)
		step = step_begin(&outcome, STEP_OF_RUN, request->command);
	if (step.fields)
		step_end(&outcome, &step, outcome_exit_status(&outcome), report_cause(&outcome));

	const int err = report_write(&outcome);

	/* It reads the whole audit log, and the runner of a cancelled job may not wait for that. */
	if (policy->ci)
		ci_write_summary(&outcome, request->command, policy->audit);
	if (err < 0)
		say("cannot write --report '%s': %s", policy->report, strerror(-err));
	if (err < 0 || problem->text[0])
		control_server_tell_failure(control);

	const int status = err < 0 ? STATUS_FAILED : outcome_exit_status(&outcome);

	return request->session ? session_tell_end(request->session, &outcome, status) : status;
}

int run_requested(const struct run_request *request)
{
	struct run_request chosen = *request;
	scoped_list command = {0};

	if (request->command && request->policy->command.count > 0)
		agent_choose_command(request->policy, request->command, &command);
	if (command.count > 0)
		chosen.command = command.items;
	return run_and_record(&chosen);
}
