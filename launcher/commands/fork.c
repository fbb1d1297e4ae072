/* `cordon fork`. */
#include "cli/json.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "state/catalog.h"
#include "state/checkpoint.h"
#include "state/draft.h"
#include "state/naming.h"

struct request {
	struct text_list names;
	char *label;
	bool json;
};

static void request_free(struct request *request)
{
	setting_free_all(fork_command.settings, request);
	text_list_free(&request->names);
}

/* The origin is let go before the name is taken, which may mean waiting for a run that wants it. */
static int make_draft(const struct state *state, const struct request *request, struct draft *out,
		      struct problem *problem)
{
	scoped_sandbox origin = SANDBOX_NONE;
	int err = draft_open_origin(
		state, request->names.count > 1 ? request->names.items[0] : NULL, &origin, problem);

	if (err == 0 && request->label)
		err = checkpoint_check(&origin, request->label, problem);
	if (err == 0)
		err = draft_fork(state, &origin, BRANCH_DURABLE, out, problem);
	if (err == 0 && request->label)
		err = checkpoint_restore(&origin, request->label, &out->sandbox, problem);
	return err;
}

static int fork_sandbox(const struct request *request, struct problem *problem)
{
	const char *name = request->names.items[request->names.count - 1];
	scoped_state state = STATE_NONE;
	scoped_draft draft = DRAFT_NONE;
	scoped_sandbox sandbox = SANDBOX_NONE;
	int err = catalog_open_state(&state, problem);

	if (err == 0)
		err = naming_check_free(&state, name, problem);
	if (err < 0)
		return err;
	catalog_remove_leftovers(&state);
	err = make_draft(&state, request, &draft, problem);
	if (err == 0)
		err = draft_install(&state, &draft, name, &sandbox, problem);
	if (err < 0)
		return err;
	if (request->json)
		json_print(json_pack("{s:i, s:s, s:s, s:o}", "version", 1, "sandbox", name,
				     "origin", sandbox.info.origin, "path",
				     json_of_identifier(sandbox.path)));
	else
		say("forked sandbox %s as %s; continue it with 'cordon run --name %s'",
		    sandbox.info.origin, name, name);
	return 0;
}

static int fork_main(char **argv)
{
	__attribute__((cleanup(request_free))) struct request request = {0};
	struct problem problem = {0};
	int status = 0;

	if (!command_parse_mixed(&fork_command, argv, &request, &request.names, &status))
		return status;
	if (request.names.count < 1 || request.names.count > 2)
		problem_set(&problem, -EINVAL,
			    "name a sandbox and its fork; write 'cordon fork NAME NEW'");
	else if (fork_sandbox(&request, &problem) == 0)
		return 0;
	say("%s", problem.text);
	return STATUS_FAILED;
}

static const struct setting fork_settings[] = {
	{"at", 0, SETTING_NAME, offsetof(struct request, label), "LABEL",
	 "take the files of this checkpoint"},
	{"json", 0, SETTING_FLAG, offsetof(struct request, json), NULL, "print JSON"},
	{0},
};

const struct command fork_command = {
	.name = "fork",
	.summary = "make a new sandbox with the files of another",
	.main = fork_main,
	.usage = "[NAME] NEW [OPTION...]",
	.description =
		"Makes the sandbox NEW, with the files, deny rules and image of NAME. NAME may be\n"
		"running; its processes are not forked. Neither sandbox can affect the other.\n"
		"NAME may be left out if the current directory has one sandbox.",
	.settings = fork_settings,
};
