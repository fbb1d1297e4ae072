#include "cli/command.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/options.h"
#include "cli/say.h"
#include "cli/status.h"

void command_print_help(const struct command *command)
{
	printf("Usage: cordon %s %s\n\n%s\n\nOptions:\n", command->name, command->usage,
	       command->description);
	options_print(command->settings, command->headings);
}

bool command_parse_mixed(const struct command *command, char **argv, void *model,
			 struct text_list *operands, int *status)
{
	struct problem problem = {0};
	bool help = false;
	int err = options_parse_mixed(argv, command->settings, model, operands, &help, &problem);

	if (err < 0)
		say("%s", problem.text);
	else if (help)
		command_print_help(command);
	*status = err < 0 ? STATUS_FAILED : 0;
	return err == 0 && !help;
}

bool command_parse(const struct command *command, char **argv, void *model, int *status)
{
	scoped_list operands = {0};

	if (!command_parse_mixed(command, argv, model, &operands, status))
		return false;
	if (operands.count > 0) {
		say("unexpected '%s'; the usage is: cordon %s %s", operands.items[0], command->name,
		    command->usage);
		*status = STATUS_FAILED;
	}
	return operands.count == 0;
}
