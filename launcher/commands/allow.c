/* `cordon allow`. */
#include <stdio.h>

#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "policy/net/rules.h"
#include "state/control_client.h"

static int allow(const char *name, const char *rule, struct problem *problem)
{
	scoped_remote remote = REMOTE_NONE;
	struct control_request request = {.kind = CONTROL_ALLOW};
	struct wire_reader tail;
	int err = remote_connect_to_running(&remote, name, problem);

	snprintf(request.text, sizeof(request.text), "%s", rule);
	if (err == 0)
		err = remote_request(&remote, request, NULL, problem);
	return err < 0 ? err : remote_await_answer(&remote, &tail, problem);
}

static int allow_main(char **argv)
{
	scoped_list rules = {0};
	scoped_list names = {0};
	scoped_net_rules parsed = {0};
	struct problem problem = {0};
	int status;

	if (!command_parse_mixed(&allow_command, argv, &rules, &names, &status))
		return status;

	int err = rules.count == 0 || names.count > 1
			  ? problem_set(&problem, -EINVAL, "the usage is: cordon allow %s",
					allow_command.usage)
			  : net_rules_parse(&parsed, &(struct net_settings){.allow = rules},
					    &problem);

	for (size_t i = 0; i < rules.count && err == 0; i++)
		err = allow(names.count ? names.items[0] : NULL, rules.items[i], &problem);
	if (err < 0)
		say("%s", problem.text);
	return err < 0 ? STATUS_FAILED : 0;
}

const struct command allow_command = {
	.name = "allow",
	.summary = "let a running sandbox reach another host",
	.main = allow_main,
	.usage = "[NAME] --allow-net RULE",
	.description = "The rule holds until the sandbox ends. Its --deny-net rules still win.",
	.settings = (const struct setting[]){{"allow-net", 0, SETTING_LIST, 0, "RULE",
					      "as for 'cordon run'; repeatable"},
					     {0}},
};
