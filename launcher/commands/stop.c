/* `cordon stop`. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/say.h"
#include "cli/status.h"
#include "launcher/commands/commands.h"
#include "state/catalog.h"
#include "state/control_client.h"

static int fail(const struct problem *problem)
{
	say("%s", problem->text);
	return STATUS_FAILED;
}

static int request_stop(const struct remote *remote, struct problem *problem)
{
	struct control_request request = {.kind = CONTROL_STOP};
	const char *summary = getenv("GITHUB_STEP_SUMMARY");

	snprintf(request.text, sizeof(request.text), "%s", summary ? summary : "");
	return remote_request(remote, request, NULL, problem);
}

/* Returns the exit status, or -ECONNRESET if the run was already ending and did not listen. */
static int hear_end(const struct remote *remote, struct problem *problem)
{
	struct supervisor_event event;
	struct wire_reader tail;
	int heard;

	say_escape_for_ci(NULL); /* the sandbox may be one of --ci */
	if (request_stop(remote, problem) < 0)
		return -ECONNRESET;
	while ((heard = supervisor_next_event(remote->socket, &event, &tail)) > 0) {
		/* The launcher's lines have said why. */
		if (event.kind == EVENT_FINISHED)
			return STATUS_FAILED;
		say("%s", event.object);
	}
	return heard == -ECONNRESET ? heard : 0;
}

/* One that has ended by itself is as it should be. */
static int stop(const char *name)
{
	scoped_remote remote = REMOTE_NONE;
	scoped_remote again = REMOTE_NONE;
	struct problem problem = {0};
	int err = remote_connect(&remote, name, &problem);

	if (err == -ESRCH) {
		say("sandbox %s was not running", remote.name);
		return 0;
	}
	if (err < 0)
		return fail(&problem);

	const int status = hear_end(&remote, &problem);

	if (status >= 0)
		return status;
	/* This waits for a run that is ending. One that still listens has refused us. */
	err = remote_connect(&again, remote.name, &(struct problem){0});
	if (err == -ESRCH || err == -ENOENT)
		return 0;
	remote_refuse_ended(&remote, &problem);
	return fail(&problem);
}

static int check_names(const struct text_list *names, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	int err = catalog_open_state(&state, problem);

	for (size_t i = 0; i < names->count && err == 0; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;

		err = catalog_open(&state, names->items[i], CATALOG_LOOK, &sandbox, problem);
	}
	return err;
}

static int stop_main(char **argv)
{
	scoped_list names = {0};
	struct problem problem = {0};
	int status;

	if (!command_parse_mixed(&stop_command, argv, NULL, &names, &status))
		return status;
	if (names.count == 0)
		return stop(NULL);
	if (names.count > 1 && check_names(&names, &problem) < 0)
		return fail(&problem);
	for (size_t i = 0; i < names.count; i++)
		status |= stop(names.items[i]);
	return status;
}

const struct command stop_command = {
	.name = "stop",
	.summary = "end a running sandbox, and keep its changes",
	.main = stop_main,
	.usage = "[NAME...]",
	.description =
		"Ends running sandboxes, and keeps their changes. What earlier commands left at\n"
		"work may finish first. Then every process gets SIGTERM, and is killed two\n"
		"seconds later. Returns once the sandbox is ready for review.",
	.settings = (const struct setting[]){{0}},
};
