#include "state/control_client.h"

#include <poll.h>
#include <string.h>

#include "base/deadline.h"
#include "base/text.h"
#include "state/catalog.h"

enum {
	ANSWER_MS = 50000
};

int remote_connect(struct remote *remote, const char *name, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	scoped_sandbox sandbox = SANDBOX_NONE;
	int err = catalog_open_state(&state, problem);

	if (err == 0)
		err = catalog_open(&state, name, CATALOG_LOOK, &sandbox, problem);
	if (err != 0)
		return err;
	remote->name = text_copy(sandbox.name);
	remote->target = text_copy_optional(sandbox.info.target);
	if (!sandbox.running)
		return problem_set(
			problem, -ESRCH,
			"sandbox %s is not running; start it with 'cordon run --detach --name %s'",
			sandbox.name, sandbox.name);
	err = control_socket(sandbox.directory, false, &remote->socket);
	return err == 0 ? 0
			: problem_set(problem, err,
				      "cannot reach sandbox %s: %s; it is just starting or ending, "
				      "or its state directory takes no sockets",
				      sandbox.name, strerror(-err));
}

static int refuse_ended(const struct remote *remote, struct problem *problem)
{
	return problem_set(problem, -EPIPE,
			   "sandbox %s did not answer; it has ended, or is too busy, or is of "
			   "another version of cordon",
			   remote->name);
}

int remote_request(const struct remote *remote, struct control_request request,
		   const struct passed_fds *fds, struct problem *problem)
{
	request.version = CONTROL_VERSION;
	return seqpacket_send(remote->socket, &request, sizeof(request), fds, 0) < 0
		       ? refuse_ended(remote, problem)
		       : 0;
}

int remote_await_answer(const struct remote *remote, struct wire_reader *tail,
			struct problem *problem)
{
	const uint64_t deadline = clock_now() + ANSWER_MS;
	struct supervisor_event event;

	while (poll_until(remote->socket, POLLIN, deadline) &&
	       supervisor_next_event(remote->socket, &event, tail) > 0)
		if (event.kind == EVENT_FINISHED)
			return event.code < 0 ? problem_set(problem, event.code, "%s", event.object)
					      : 0;
	return refuse_ended(remote, problem);
}

void remote_close(struct remote *remote)
{
	host_fd_close(&remote->socket);
	text_replace(&remote->name, NULL);
	text_replace(&remote->target, NULL);
}
