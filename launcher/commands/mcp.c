/* `cordon mcp`: starts a sandbox, serves it to a client, and stops it. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/account.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "launcher/run/detach.h"
#include "launcher/run/run.h"
#include "mcp/sandbox/file_program.h"
#include "mcp/server.h"
#include "policy/command_line.h"

static int prepare(char **argv, struct policy *policy, struct arguments *arguments,
		   struct problem *problem)
{
	int err = policy_read(argv, policy_settings, policy, arguments, problem);

	policy->detach = true;
	if (err == 0 && arguments->operands[0])
		return problem_set(problem, -EINVAL,
				   "unexpected '%s'; the client chooses the commands",
				   arguments->operands[0]);
	if (err == 0)
		err = file_program_allow(&policy->allow_exec, problem);
	/* The tools must find the sandbox in the same state directory. */
	return err == 0 && policy->user && !arguments->help ? account_become(policy->user, problem)
							    : err;
}

static int mcp_main(char **argv)
{
	scoped_policy policy = {0};
	struct problem problem = {0};
	struct arguments arguments = {0};
	struct detached detached = {.starter = HOST_FD_NONE};
	int err = prepare(argv, &policy, &arguments, &problem);

	if (err == 0 && arguments.help) {
		command_print_help(&mcp_command);
		return 0;
	}
	if (err == 0 && (err = detach_begin(true, &detached)) < 0)
		problem_set(&problem, err, "cannot start the sandbox: %s; check 'ulimit -u'",
			    strerror(-err));
	if (detached.launcher <= 0)
		return run_requested(&(struct run_request){&policy, arguments.operands, &problem,
							   NULL, detached.starter, NULL});

	scoped_free char *name = detached.name;

	if (!name)
		return detached.status;
	err = mcp_serve(name, limits_with_defaults(policy.limits).disk);
	if (err < 0)
		say("cannot serve the client: %s; check 'ulimit -n'", strerror(-err));
	if (waitpid(detached.launcher, NULL, WNOHANG) != 0) {
		say("sandbox %s ended before the client did; a limit or 'cordon stop' may have "
		    "ended it",
		    name);
		return STATUS_FAILED;
	}

	const int status = stop_command.main((char *[]){"stop", name, NULL});

	kill(detached.launcher, SIGTERM);
	waitpid(detached.launcher, NULL, 0);
	return err < 0 ? STATUS_FAILED : status;
}

const struct command mcp_command = {
	.name = "mcp",
	.summary = "serve one sandbox to an AI agent, over the Model Context Protocol",
	.main = mcp_main,
	.usage = "[OPTION...]",
	.description =
		"Gives an MCP client tools that run in one sandbox, over standard input and\n"
		"output. The options are those of 'cordon run', and no tool changes them.\n"
		"The sandbox ends with the input, and its changes are kept for review.",
	.settings = policy_settings,
	.headings = policy_headings,
};
