#include "selftest/driver/mcp_client.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "selftest/common/util.h"

struct server {
	int requests;
	FILE *replies;
	int last_id;
};

static json_t *ask(struct server *server, const char *method, const char *parameters)
{
	dprintf(server->requests,
		"{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"%s\",\"params\":%s}\n",
		++server->last_id, method, parameters);
	return json_loadf(server->replies, JSON_DISABLE_EOF_CHECK, NULL);
}

/* A tool that does not exist has not been put to the test, so then the probe is never started. */
static void call_tool(struct server *server, const char *call)
{
	json_auto_t *reply = ask(server, "tools/call", call);
	const json_t *content = json_object_get(json_object_get(reply, "result"), "content");

	if (!content) {
		dprintf(STDOUT_FILENO, "the server did not take %s\n", call);
		_exit(1);
	}
	for (size_t i = 0; i < json_array_size(content); i++)
		dprintf(STDOUT_FILENO, "%s\n",
			json_string_value(json_object_get(json_array_get(content, i), "text"))
				?: "");
}

static void execute_server(const struct scene *scene, const char *target, int input, int output)
{
	const char *start[] = {
		scene->cordon,	"mcp", "--rm", "-q",	   "--syscalls",
		scene->profile, "-C",  target, "--report", scene_path(scene, SCENE_REPORT)};
	const char *words[ARRAY_LENGTH(start) + MAX_FLAGS + 1] = {0};

	scene_put_flags(scene, mempcpy(words, start, sizeof(start)));
	if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0)
		execv(scene->cordon, (char *const *)words);
	_exit(126);
}

void mcp_client_run(const struct scene *scene, const char *target, const char *probe)
{
	json_auto_t *last = json_pack("{s:s, s:{s:s, s:[]}}", "name", "run_command", "arguments",
				      "command", probe, "arguments");
	int requests[2];
	int replies[2];

	if (!last || pipe2(requests, O_CLOEXEC) < 0 || pipe2(replies, O_CLOEXEC) < 0)
		return;
	if (fork() == 0)
		execute_server(scene, target, requests[0], replies[1]);
	close(requests[0]);
	close(replies[1]);

	struct server server = {requests[1], fdopen(replies[0], "r"), 0};

	json_decref(ask(&server, "initialize",
			"{\"protocolVersion\":\"2025-06-18\",\"capabilities\":{},"
			"\"clientInfo\":{\"name\":\"selftest\",\"version\":\"1\"}}"));
	for (const char *const *call = scene->tool_calls; *call; call++)
		call_tool(&server, *call);
	call_tool(&server, json_dumps(last, 0));
	close(server.requests);
	wait(NULL);
	_exit(0);
}
