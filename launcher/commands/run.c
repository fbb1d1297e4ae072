/* `cordon run`. */
#include "launcher/run/run.h"

#include <stdio.h>
#include <stdlib.h>

#include "launcher/commands/commands.h"
#include "launcher/host/explain.h"
#include "launcher/run/detach.h"
#include "policy/command_line.h"

static int run_main(char **argv)
{
	scoped_policy policy = {0};
	struct problem problem = {0};
	struct arguments arguments = {0};
	struct detached detached = {.starter = HOST_FD_NONE};
	int err = policy_read(argv, policy_settings, &policy, &arguments, &problem);

	if (err == 0 && arguments.help) {
		command_print_help(&run_command);
		return 0;
	}
	if (err == 0 && policy.detach && (err = detach_begin(false, &detached)) < 0)
		explain_setup(STEP_RESOURCES, -err, "", &problem);
	if (detached.launcher <= 0)
		return run_requested(&(struct run_request){&policy, arguments.operands, &problem,
							   NULL, detached.starter, NULL});
	if (detached.name)
		puts(detached.name);
	free(detached.name);
	return detached.status;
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
		"With --agent, COMMAND may be left out, or be just the agent's arguments.\n"
		"\n"
		"The exit status is the command's, or 128+N after signal N; 124 after --timeout,\n"
		"137 after another limit, "
		"125 if cordon fails, 126 if COMMAND cannot be run,\nand 127 if it is not found.",
	.settings = policy_settings,
	.headings = policy_headings,
};
