/*
 * cordon-policy. `cordon` executes it with its own path and then the operator's words, or with
 * `values-of` and the files of --policy.
 */
#include <stdio.h>
#include <string.h>

#include "base/account.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/tool/read.h"
#include "policy/tool/tool.h"

static size_t count_rows(const struct setting *table)
{
	size_t count = 0;

	while (table && table[count].name)
		count++;
	return count;
}

static struct setting *after_policy_settings(const struct setting *own)
{
	const size_t common = count_rows(policy_settings);
	struct setting *table = must_have(calloc(common + count_rows(own) + 1, sizeof(*table)));

	memcpy(table, policy_settings, common * sizeof(*table));
	for (size_t i = 0; i < count_rows(own); i++)
		table[common + i] = own[i];
	return table;
}

int tool_fail(const struct problem *problem)
{
	say("%s", problem->text);
	return STATUS_FAILED;
}

char **tool_parse(const struct command *command, char **argv, void *model, struct policy *asked,
		  int *status)
{
	scoped_free struct setting *table = after_policy_settings(command->settings);
	struct command described = *command;
	struct arguments arguments = {0};
	struct problem problem = {0};

	*status = policy_read_asked(argv, table, model, asked, &arguments, &problem) < 0
			  ? tool_fail(&problem)
			  : 0;
	described.settings = table;
	if (*status == 0 && arguments.help)
		command_print_help(&described);
	return *status == 0 && !arguments.help ? arguments.operands : NULL;
}

static int values_main(char **argv)
{
	scoped_writer values = {0};
	scoped_account account = {0};
	struct problem problem = {0};

	account_find(&account);
	while (*++argv && !problem.text[0])
		read_policy_file(*argv, account.home, &values, &problem);
	return helper_answer(&values, &problem);
}

static int dispatch(char **argv)
{
	static const struct command commands[] = {
		{.name = "values-of", .main = values_main},
		{.name = "policy", .main = show_main},
		{.name = "why", .main = why_main},
		{.name = "learn", .main = learn_main},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(commands) && *argv; i++)
		if (text_equal(*argv, commands[i].name))
			return commands[i].main(argv);
	say("this program is a part of cordon; use 'cordon policy', 'cordon why' or 'cordon "
	    "learn'");
	return STATUS_FAILED;
}

int main(int argc, char **argv)
{
	argv = masking_take_arguments(argv);
	if (argc >= 2)
		helper_act_for(argv[1]);
	return helper_flush(dispatch(argv + (argc < 2 ? argc : 2)));
}
