#include "policy/tool/tool.h"

#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"

int tool_fail(const struct problem *problem)
{
	say("%s", problem->text);
	return STATUS_FAILED;
}

char **tool_parse(const struct command *command, char **argv, void *model, struct policy *asked,
		  int *status)
{
	scoped_free struct setting *table = settings_join(command->settings, policy_settings);
	struct command described = *command;
	struct arguments arguments = {0};
	struct problem problem = {0};

	*status = policy_read_asked(argv, table, model, asked, &arguments, &problem) < 0
			  ? tool_fail(&problem)
			  : 0;
	described.settings = table;
	described.headings = policy_headings;
	if (*status == 0 && arguments.help)
		command_print_help(&described);
	return *status == 0 && !arguments.help ? arguments.operands : NULL;
}
