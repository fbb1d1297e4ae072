/* The commands of the `cordon` program. */
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "cli/setting.h"

struct command {
	const char *name;
	const char *summary;
	/* Gets the words from the command's name on. NULL if a helper program does the work. */
	int (*main)(char **argv);
	/* The rest is the help. A helper program prints its own. */
	const char *usage;
	const char *description;
	const struct setting *settings;
};

extern const struct command run_command;
extern const struct command exec_command;
extern const struct command stop_command;
extern const struct command allow_command;
extern const struct command trace_command;
extern const struct command audit_command;
extern const struct command mcp_command;
extern const struct command ls_command;
extern const struct command discard_command;
extern const struct command syscalls_command;
extern const struct command doctor_command;

/* `argv` holds the words after the program's name. Returns the exit status. */
int command_dispatch(char **argv);

void command_print_help(const struct command *command);

/*
 * Reads the options of a command that has no operands. Returns true to go on. Otherwise it has
 * printed the help or the error, and `status` is the exit status.
 */
bool command_parse(const struct command *command, char **argv, void *model, int *status);
/* The same for a command with operands, which may stand between its options. */
bool command_parse_mixed(const struct command *command, char **argv, void *model,
			 struct text_list *operands, int *status);
