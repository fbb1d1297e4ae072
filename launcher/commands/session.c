/* `cordon session`: a sandbox that lasts as long as the program that started it wants. */
#include "launcher/run/session.h"

#include <string.h>

#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/run/run.h"
#include "mcp/sandbox/file_program.h"
#include "policy/command_line.h"

static int prepare(char **argv, struct policy *policy, struct arguments *arguments,
		   struct problem *problem)
{
	const int err = policy_read(argv, policy_settings, policy, arguments, problem);

	policy->detach = true;
	policy->starts_at_top = true;
	if (err < 0)
		return err;
	if (arguments->operands[0])
		return problem_set(problem, -EINVAL,
				   "unexpected '%s'; run commands with 'cordon exec'",
				   arguments->operands[0]);
	/* A preset's command is for `run`. */
	text_list_free(&policy->command);
	return file_program_allow(&policy->allow_exec, problem);
}

static int session_main(char **argv)
{
	__attribute__((cleanup(session_close))) struct session session = {HOST_FD_NONE,
									  HOST_FD_NONE};
	scoped_policy policy = {0};
	struct problem problem = {0};
	struct arguments arguments = {0};

	if (prepare(argv, &policy, &arguments, &problem) == 0 && arguments.help) {
		command_print_help(&session_command);
		return 0;
	}

	const int err = session_open(&session);

	if (err < 0) {
		say("cannot start the sandbox: %s; check 'ulimit -n'", strerror(-err));
		return STATUS_FAILED;
	}
	return run_requested(&(struct run_request){.policy = &policy,
						   .command = (char *[]){NULL},
						   .problem = &problem,
						   .starter = HOST_FD_NONE,
						   .session = &session});
}

const struct command session_command = {
	.name = "session",
	.summary = "hold a sandbox for another program, until the input ends",
	.main = session_main,
	.usage = "[OPTION...]",
	.description = "Starts a sandbox for 'cordon exec', with the options of 'cordon run'. "
		       "Prints one line of\n"
		       "JSON once it stands, and one when it has ended. It ends when standard "
		       "input has data\n"
		       "or is closed, and so also when the program that holds it is killed.",
	.settings = policy_settings,
	.headings = policy_headings,
};
