#include "launcher/commands/dispatch.h"

#include <stdio.h>

#include "base/scoped.h"
#include "cli/helper.h"
#include "cli/say.h"
#include "cli/status.h"
#include "cli/suggest.h"
#include "launcher/commands/commands.h"

static int start_review(char **argv)
{
	return helper_delegate("review", argv);
}

static int start_policy(char **argv)
{
	return helper_delegate("policy", argv);
}

static int start_audit(char **argv)
{
	return helper_delegate("audit", argv);
}

static int start_image(char **argv)
{
	return helper_delegate("image", argv);
}

static int start_pack(char **argv)
{
	return helper_delegate("pack", argv);
}

static const struct command pack_entry = {
	.name = "pack",
	.summary = "write a sandbox to one file, for another host",
	.main = start_pack,
};

static const struct command unpack_entry = {
	.name = "unpack",
	.summary = "make a sandbox from such a file, or check it",
	.main = start_pack,
};

static const struct command audit_entry = {
	.name = "audit",
	.summary = "show what an audit log says, or check that it is whole",
	.main = start_audit,
};

static const struct command diff_entry = {
	.name = "diff",
	.summary = "show what a sandbox has changed",
	.main = start_review,
};

static const struct command apply_entry = {
	.name = "apply",
	.summary = "bring a sandbox's changes into the project",
	.main = start_review,
};

static const struct command undo_entry = {
	.name = "undo",
	.summary = "take back the latest apply",
	.main = start_review,
};

static const struct command sync_entry = {
	.name = "sync",
	.summary = "bring the project's later changes into a sandbox",
	.main = start_review,
};

static const struct command revert_entry = {
	.name = "revert",
	.summary = "drop some of a sandbox's changes",
	.main = start_review,
};

static const struct command export_entry = {
	.name = "export",
	.summary = "copy files out of a sandbox",
	.main = start_review,
};

static const struct command policy_entry = {
	.name = "policy",
	.summary = "print the policy that options and files add up to",
	.main = start_policy,
};

static const struct command why_entry = {
	.name = "why",
	.summary = "name the rule that decides on a file, a program or a host",
	.main = start_policy,
};

static const struct command learn_entry = {
	.name = "learn",
	.summary = "write a policy from what a command is refused",
	.main = start_policy,
};

static const struct command images_entry = {
	.name = "images",
	.summary = "list or remove the unpacked images",
	.main = start_image,
};

static const struct command selftest_command = {
	.name = "selftest",
	.summary = "check on this host that the sandbox's walls hold",
};

static const struct command *const commands[] = {
	&run_command,	     &exec_command,	&stop_command,	 &logs_command,
	&allow_command,	     &watch_command,	&trace_command,	 &audit_entry,
	&mcp_command,	     &session_command,	&read_command,	 &write_command,
	&ls_command,	     &diff_entry,	&apply_entry,	 &undo_entry,
	&sync_entry,	     &revert_entry,	&export_entry,	 &fork_command,
	&checkpoint_command, &rollback_command, &pack_entry,	 &unpack_entry,
	&discard_command,    &retarget_command, &doctor_command, &selftest_command,
	&syscalls_command,   &policy_entry,	&why_entry,	 &learn_entry,
	&images_entry,
};

static int print_overview(void)
{
	printf("Usage: cordon COMMAND [ARG...]\n\n"
	       "Runs untrusted programs on a copy-on-write view of a project, without root.\n\n"
	       "Commands:\n");
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
		printf("  %-10s %s\n", commands[i]->name, commands[i]->summary);
	printf("\nFor example: cordon run -- make test\n"
	       "'cordon help COMMAND' describes a command, and 'cordon --version' this build.\n");
	return 0;
}

static int refuse_unknown(const char *word)
{
	struct suggestion suggestion = {.typed = word};
	const char *kind = *word == '-' ? "option" : "command";

	suggestion_offer(&suggestion, "help");
	suggestion_offer(&suggestion, "--help");
	suggestion_offer(&suggestion, "--version");
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
		suggestion_offer(&suggestion, commands[i]->name);
	if (suggestion.best)
		say("unknown %s '%s'; did you mean 'cordon %s'?", kind, word, suggestion.best);
	else if (*word == '-')
		say("unknown option '%s'; options follow a command, as in 'cordon run --rm -- "
		    "make'",
		    word);
	else
		say("unknown command '%s'; see 'cordon --help', or run a program with 'cordon run "
		    "-- "
		    "%s'",
		    word, word);
	return STATUS_FAILED;
}

static int start(char **argv)
{
	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
		if (text_equal(argv[0], commands[i]->name))
			return commands[i]->main ? commands[i]->main(argv) : helper_execute(argv);
	return refuse_unknown(argv[0]);
}

static bool asks_for_help(const char *word)
{
	return text_equal(word, "help") || text_equal(word, "--help") || text_equal(word, "-h");
}

static int dispatch(char **argv)
{
	if (!argv[0]) {
		say("no command given; try 'cordon run -- make test', or see 'cordon --help'");
		return STATUS_FAILED;
	}
	if (text_equal(argv[0], "--version") || text_equal(argv[0], "-V")) {
		printf("cordon %s\n", CORDON_VERSION);
		return 0;
	}
	if (!asks_for_help(argv[0]))
		return start(argv);
	if (!argv[1] || asks_for_help(argv[1]))
		return print_overview();
	return start((char *[]){argv[1], "--help", NULL});
}

int command_dispatch(char **argv)
{
	return helper_flush(dispatch(argv));
}
