#include "launcher/evidence/root_hint.h"

#include <string.h>

#include "base/scoped.h"
#include "cli/say.h"

void root_hint_tell(struct outcome *outcome, const char *program)
{
	if (outcome->has_root || outcome->is_quiet)
		return;
	outcome->has_root = true;
	say("%s failed; if it needs root, %sbe root inside with --root%s", program,
	    text_equal(program, "sudo") ? "leave it out, and " : "",
	    text_starts(program, "apt") ? " --allow-net @apt" : "");
}

static bool mentions_sudo(const char *word)
{
	scoped_free char *script = text_copy(word);

	for (char *rest = script; rest;)
		if (text_equal(strsep(&rest, " \t\n;&|("), "sudo"))
			return true;
	return false;
}

void root_hint_check_command(struct outcome *outcome, char *const *command, bool is_root)
{
	while (*command && !mentions_sudo(*command))
		command++;
	if (*command && is_root && !outcome->is_quiet)
		say("if sudo is what was not found, leave it out: the command is root already");
	else if (*command)
		root_hint_tell(outcome, "sudo");
}
