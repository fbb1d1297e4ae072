#include "mcp/sandbox/home.h"

#include "base/text.h"
#include "state/control_client.h"

char *home_of_guests(const char *sandbox, struct problem *problem)
{
	scoped_remote remote = REMOTE_NONE;
	const struct control_request request = {.kind = CONTROL_HOME};
	struct wire_reader tail = {0};

	if (remote_connect(&remote, sandbox, problem) < 0 ||
	    remote_request(&remote, request, NULL, problem) < 0 ||
	    remote_await_answer(&remote, &tail, problem) < 0)
		return NULL;

	const char *home = wire_get_string(&tail);

	if (*home)
		return text_copy(home);
	problem_set(problem, -ENOENT, "the sandbox's $HOME is empty; write the whole path");
	return NULL;
}
