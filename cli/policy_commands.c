#include "cli/policy_commands.h"

#include "cli/helper.h"

static int start_helper(char **argv)
{
	return helper_delegate("policy", argv);
}

const struct command policy_entry = {
	.name = "policy",
	.summary = "print the policy that options and files add up to",
	.main = start_helper,
};

const struct command why_entry = {
	.name = "why",
	.summary = "name the rule that decides on a file, a program or a host",
	.main = start_helper,
};

const struct command learn_entry = {
	.name = "learn",
	.summary = "write a policy from what a command is refused",
	.main = start_helper,
};
