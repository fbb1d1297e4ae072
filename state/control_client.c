#include "state/control_client.h"

#include <poll.h>
#include <string.h>

#include "base/deadline.h"
#include "base/directory.h"
#include "base/text.h"
#include "cli/ci_job.h"
#include "state/catalog.h"
#include "state/choose.h"

enum {
	ANSWER_MS = 50000,
	PATIENCE_MS = 10000,
	RETRY_MS = 5,
};

/* A run has no socket while it starts, nor while it ends. */
static int connect_once_settled(struct sandbox *sandbox, struct host_fd *out)
{
	const uint64_t deadline = clock_now() + PATIENCE_MS;
	int err = -ESRCH;

	while (sandbox->running) {
		err = control_socket(sandbox->directory, false, out);
		if ((err != -ENOENT && err != -ECONNREFUSED) || clock_now() >= deadline)
			return err;
		poll(NULL, 0, RETRY_MS);
		sandbox->running = directory_is_in_use(sandbox->directory);
	}
	/* The lock is held until what the run leaves is kept or removed. */
	if (err != -ESRCH)
		sandbox_lock(sandbox, true);
	return -ESRCH;
}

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
	err = connect_once_settled(&sandbox, &remote->socket);
	if (err == -ESRCH && ci_job_is_name(sandbox.name))
		return problem_set(
			problem, -ESRCH,
			"sandbox %s is not running; start it with 'cordon run --ci --detach'",
			sandbox.name);
	if (err == -ESRCH)
		return problem_set(
			problem, -ESRCH,
			"sandbox %s is not running; start it with 'cordon run --detach --name %s'",
			sandbox.name, sandbox.name);
	return err == 0 ? 0
			: problem_set(problem, err,
				      "cannot reach sandbox %s: %s; it is slow to start or end, "
				      "or its state directory takes no sockets",
				      sandbox.name, strerror(-err));
}

int remote_connect_to_running(struct remote *remote, const char *name, struct problem *problem)
{
	scoped_state state = STATE_NONE;
	scoped_list here = {0};
	const char *running = NULL;
	size_t count = 0;

	if (!name && catalog_open_state(&state, &(struct problem){0}) == 0)
		choose_list_here(&state, &here);
	for (size_t i = 0; i < here.count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;

		if (catalog_peek(&state, here.items[i], &sandbox) == 0 && sandbox.running) {
			running = here.items[i];
			count++;
		}
	}
	return remote_connect(remote, count == 1 ? running : name, problem);
}

int remote_refuse_ended(const struct remote *remote, struct problem *problem)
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
		       ? remote_refuse_ended(remote, problem)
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
	return remote_refuse_ended(remote, problem);
}

void remote_close(struct remote *remote)
{
	host_fd_close(&remote->socket);
	text_replace(&remote->name, NULL);
	text_replace(&remote->target, NULL);
}
