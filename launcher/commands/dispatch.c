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
	.summary = "make a sandbox from a packed file, or check that",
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

enum {
	MOST_IN_GROUP = 9
};

static const struct group {
	const char *title;
	const struct command *members[MOST_IN_GROUP + 1]; /* NULL ends them */
} groups[] = {
	{"Run a command, and review its changes",
	 {&run_command, &diff_entry, &apply_entry, &undo_entry, &sync_entry, &revert_entry,
	  &export_entry, &ls_command, &discard_command}},
	{"Use a sandbox that is running",
	 {&exec_command, &logs_command, &allow_command, &watch_command, &read_command,
	  &write_command, &stop_command}},
	{"Branch a sandbox, or move it",
	 {&fork_command, &checkpoint_command, &rollback_command, &pack_entry, &unpack_entry,
	  &retarget_command}},
	{"Write a policy, and see what a command did",
	 {&policy_entry, &why_entry, &learn_entry, &audit_entry, &trace_command}},
	{"Serve another program", {&mcp_command, &session_command}},
	{"Look at this host",
	 {&doctor_command, &selftest_command, &syscalls_command, &images_entry}},
};

/* Counts through all the groups. Returns NULL past the last command. */
static const struct command *command_at(size_t index)
{
	for (size_t i = 0; i < ARRAY_LENGTH(groups); i++)
		for (const struct command *const *member = groups[i].members; *member; member++)
			if (index-- == 0)
				return *member;
	return NULL;
}

static int print_overview(void)
{
	printf("Usage: cordon COMMAND [ARG...]\n\n"
	       "Runs untrusted programs on a copy-on-write view of a project, without root.\n");
	for (size_t i = 0; i < ARRAY_LENGTH(groups); i++) {
		printf("\n%s:\n", groups[i].title);
		for (const struct command *const *member = groups[i].members; *member; member++)
			printf("  %-10s %s\n", (*member)->name, (*member)->summary);
	}
	printf("\nFor example: cordon run -- make test\n"
	       "'cordon help COMMAND' describes a command, and 'cordon --version' this build.\n");
	return 0;
}

/* What Git and Docker call the same thing. */
static const char *own_word_for(const char *word)
{
	static const struct {
		const char *theirs;
		const char *ours;
	} synonyms[] = {
		{"list", "ls"},		  {"status", "ls"}, {"rm", "discard"},
		{"remove", "discard"},	  {"kill", "stop"}, {"merge", "apply --merge"},
		{"shell", "run -- bash"},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(synonyms); i++)
		if (text_equal(word, synonyms[i].theirs))
			return synonyms[i].ours;
	return NULL;
}

static int refuse_unknown(const char *word)
{
	struct suggestion suggestion = {.typed = word};
	const char *kind = *word == '-' ? "option" : "command";

	suggestion_offer(&suggestion, "help");
	suggestion_offer(&suggestion, "--help");
	suggestion_offer(&suggestion, "--version");
	for (size_t i = 0; command_at(i); i++)
		suggestion_offer(&suggestion, command_at(i)->name);

	const char *meant = own_word_for(word) ?: suggestion.best;

	if (meant)
		say("unknown %s '%s'; did you mean 'cordon %s'?", kind, word, meant);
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
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++)
		if (text_equal(argv[0], command->name))
			return command->main ? command->main(argv) : helper_execute(argv);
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
