/* A command of `cordon`: its help, and reading its options. */
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "cli/options.h"

struct command {
	const char *name;
	const char *summary;
	/* Gets the words from the command's name on. NULL if a helper program does the work. */
	int (*main)(char **argv);
	/* The rest is the help. A helper program prints its own. */
	const char *usage;
	const char *description;
	const struct setting *settings;
	const struct option_heading *headings; /* or NULL */
};

void command_print_help(const struct command *command);

/*
 * Reads the options of a command that has no operands. Returns true to go on. Otherwise it has
 * printed the help or the error, and `status` is the exit status.
 */
bool command_parse(const struct command *command, char **argv, void *model, int *status);
/* The same for a command with operands, which may stand between its options. */
bool command_parse_mixed(const struct command *command, char **argv, void *model,
			 struct text_list *operands, int *status);
