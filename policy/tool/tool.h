/* cordon-policy's commands. Each gets the words from its name on, and returns the exit status. */
#pragma once

#include "cli/command.h"
#include "policy/command_line.h"

int show_main(char **argv);
int why_main(char **argv);
int learn_main(char **argv);

/*
 * Reads `run`'s options and the command's own into `model`, which starts with a policy. Returns
 * the operands; or NULL after printing the help or the error, and then `status` is the exit status.
 * `asked` is as for policy_read_asked().
 */
char **tool_parse(const struct command *command, char **argv, void *model, struct policy *asked,
		  int *status);

/* Prints the problem, and returns the exit status. */
int tool_fail(const struct problem *problem);
