/* `cordon retarget`. */
#include "state/retarget.h"

#include <string.h>

#include "base/path.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "state/catalog.h"

static int move_sandbox(const char *name, const char *directory, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	scoped_sandbox sandbox = SANDBOX_NONE;
	scoped_resolution target = {0};
	int err = path_resolve(directory, &target);

	if (err == 0 && !S_ISDIR(target.mode))
		err = -ENOTDIR;
	if (err < 0)
		return problem_set(problem, err,
				   "cannot use '%s' as a target: %s; name the project's new place",
				   directory, strerror(-err));
	err = catalog_open_state(&state, problem);
	if (err == 0)
		err = catalog_open(&state, name, CATALOG_MOVE, &sandbox, problem);
	return err < 0 ? err : retarget(&state, &sandbox, target.end, problem);
}

static int retarget_main(char **argv)
{
	scoped_list words = {0};
	struct problem problem = {0};
	int status = 0;

	if (!command_parse_mixed(&retarget_command, argv, NULL, &words, &status))
		return status;
	if (words.count < 1 || words.count > 2)
		problem_set(
			&problem, -EINVAL,
			"name one sandbox from 'cordon ls'; write 'cordon retarget NAME [DIR]'");
	else if (move_sandbox(words.items[0], words.count == 2 ? words.items[1] : ".", &problem) ==
		 0)
		return 0;
	say("%s", problem.text);
	return STATUS_FAILED;
}

static const struct setting no_settings[] = {{0}};

const struct command retarget_command = {
	.name = "retarget",
	.summary = "attach a sandbox to a project that has moved",
	.main = retarget_main,
	.usage = "NAME [DIR]",
	.description =
		"Makes DIR, or the current directory, the target of a sandbox. Its changes then\n"
		"lie over that directory, for run, diff and apply.",
	.settings = no_settings,
};
