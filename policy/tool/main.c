/* cordon-policy. protocol/helper.h says how `cordon` executes it. */
#include <stdio.h>
#include <string.h>

#include "base/account.h"
#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/tool/presets.h"
#include "policy/tool/read.h"
#include "policy/tool/tool.h"
#include "protocol/helper.h"

static int values_main(char **argv)
{
	scoped_writer values = {0};
	scoped_writer of_files = {0};
	const char *given = argv[1] ? *++argv : "";
	scoped_account account = {0};
	struct problem problem = {0};

	account_find(&account);
	while (*++argv && !problem.text[0])
		read_policy_file(*argv, account.home, &of_files, &problem);

	const char *agent = *given ? given : preset_named_in(&of_files);

	/* The preset comes first, so that the files add to it and have the last word. */
	if (agent && !problem.text[0])
		preset_read(agent, account.home, &values, &problem);
	if (of_files.size > 0)
		wire_put_raw(&values, of_files.data, of_files.size);
	values.failed |= of_files.failed;
	return helper_answer(&values, &problem);
}

static int dispatch(char **argv)
{
	static const struct command commands[] = {
		{.name = POLICY_VALUES_OF, .main = values_main},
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
