/* `cordon mcp`: the Model Context Protocol over standard input and output, one request at a time.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/command.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/run/detach.h"
#include "launcher/run/run.h"
#include "mcp/tools.h"
#include "policy/options.h"

enum {
	/* JSON-RPC's. */
	PARSE_ERROR = -32700,
	INVALID_REQUEST = -32600,
	METHOD_NOT_FOUND = -32601,
	INVALID_PARAMETERS = -32602,
};

/* The latest first. */
static const char *const versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

static json_t *error_of(int code, const char *message)
{
	return json_pack("{s:{s:i, s:s}}", "error", "code", code, "message", message);
}

static json_t *greeting(const json_t *parameters)
{
	const char *asked = json_string_value(json_object_get(parameters, "protocolVersion"));
	const char *version = versions[0];

	for (size_t i = 0; asked && i < ARRAY_LENGTH(versions); i++)
		version = text_equal(asked, versions[i]) ? versions[i] : version;
	return json_pack("{s:s, s:{s:{}}, s:{s:s, s:s}, s:s}", "protocolVersion", version,
			 "capabilities", "tools", "serverInfo", "name", "cordon", "version",
			 CORDON_VERSION, "instructions",
			 "These tools work on a private copy of the project, under a policy that "
			 "only the operator can change.");
}

/* An object with a result or an error. */
static json_t *perform(const char *sandbox, struct inbox *inbox, const char *method,
		       const json_t *parameters)
{
	json_t *result = NULL;

	if (text_equal(method, "initialize"))
		result = greeting(parameters);
	else if (text_equal(method, "ping"))
		result = json_object();
	else if (text_equal(method, "tools/list"))
		result = json_pack("{s:o}", "tools", tools_list());
	else if (text_equal(method, "tools/call"))
		result = tools_call(sandbox, inbox,
				    json_string_value(json_object_get(parameters, "name")),
				    json_object_get(parameters, "arguments"));
	else
		return error_of(METHOD_NOT_FOUND, "no such method");
	return result ? json_pack("{s:o}", "result", result)
		      : error_of(INVALID_PARAMETERS, "no such tool; see tools/list");
}

/* NULL for a notification. */
static json_t *reply_to(const char *sandbox, struct inbox *inbox, const json_t *message)
{
	const char *method = json_string_value(json_object_get(message, "method"));
	json_t *id = json_object_get(message, "id");

	if (method && !id)
		return NULL;

	json_t *reply =
		json_is_null(message)
			? error_of(PARSE_ERROR,
				   "send one JSON object on each line, of at most 16 MiB")
		: !method ? error_of(INVALID_REQUEST, "send one request at a time, with a method")
			  : perform(sandbox, inbox, method, json_object_get(message, "params"));

	json_object_set_new(reply, "jsonrpc", json_string("2.0"));
	json_object_set(reply, "id", id ? id : json_null());
	return reply;
}

static void serve(const char *sandbox)
{
	scoped_inbox inbox = {0};
	const json_t *message;

	while (!ferror(stdout) && (message = inbox_next(&inbox))) {
		json_auto_t *reply = reply_to(sandbox, &inbox, message);

		if (reply && !inbox.is_cancelled && json_dumpf(reply, stdout, JSON_COMPACT) == 0 &&
		    putchar('\n') != EOF)
			fflush(stdout);
	}
}

static int prepare(char **argv, struct policy *policy, struct arguments *arguments,
		   struct problem *problem)
{
	int err = policy_read(argv, policy_settings, policy, arguments, problem);

	policy->detach = true;
	if (err == 0 && arguments->operands[0])
		return problem_set(problem, -EINVAL,
				   "unexpected '%s'; the client chooses the commands",
				   arguments->operands[0]);
	/* The tools must find the sandbox in the same state directory. */
	return err == 0 && policy->user && !arguments->help ? account_become(policy->user, problem)
							    : err;
}

static int mcp_main(char **argv)
{
	scoped_policy policy = {0};
	struct problem problem = {0};
	struct arguments arguments = {0};
	struct detached detached = {.starter = HOST_FD_NONE};
	int err = prepare(argv, &policy, &arguments, &problem);

	if (err == 0 && arguments.help) {
		command_print_help(&mcp_command);
		return 0;
	}
	if (err == 0 && (err = detach_begin(true, &detached)) < 0)
		problem_set(&problem, err, "cannot start the sandbox: %s; check 'ulimit -u'",
			    strerror(-err));
	if (detached.launcher <= 0)
		return run_requested(&(struct run_request){&policy, arguments.operands, &problem,
							   NULL, detached.starter});

	scoped_free char *name = detached.name;

	if (!name)
		return detached.status;
	serve(name);
	if (waitpid(detached.launcher, NULL, WNOHANG) != 0) {
		say("sandbox %s ended before the client did; a limit or 'cordon stop' may have "
		    "ended it",
		    name);
		return STATUS_FAILED;
	}

	const int status = stop_command.main((char *[]){"stop", name, NULL});

	kill(detached.launcher, SIGTERM);
	waitpid(detached.launcher, NULL, 0);
	return status;
}

const struct command mcp_command = {
	.name = "mcp",
	.summary = "serve one sandbox to an AI agent, over the Model Context Protocol",
	.main = mcp_main,
	.usage = "[OPTION...]",
	.description = "Speaks on standard input and output. The options are those of 'cordon "
		       "run', and no tool\n"
		       "changes them. The sandbox ends with the input, and its changes are kept "
		       "for review.",
	.settings = policy_settings,
};
