#include "launcher/network/egress_process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "base/seqpacket.h"
#include "base/spawn.h"
#include "cli/helper.h"

enum {
	PATIENCE_MS = 30000 /* only a broken one takes this long */
};

#define END_TEXT(field) ((field)[sizeof(field) - 1] = '\0')

static int seal(const struct egress_plan *plan, struct host_fd *out)
{
	scoped_writer encoded = {0};

	egress_plan_encode(plan, &encoded);
	if (encoded.failed)
		return -ENOMEM;

	const int err = host_fd_sealed("cordon-egress-plan", 0, encoded.data, encoded.size, out);

	explicit_bzero(encoded.data, encoded.size);
	return err;
}

static int spawn(struct egress_process *process, const char *program,
		 const struct egress_plan *plan, struct egress_descriptors given)
{
	scoped_fd null = HOST_FD_NONE;
	scoped_fd sealed = HOST_FD_NONE;
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;
	int err = host_fd_open("/dev/null", O_RDWR, &null);

	if (err == 0)
		err = seal(plan, &sealed);
	if (err == 0)
		err = seqpacket_pair(&ours, &theirs);
	if (err < 0)
		return err;

	struct host_fd descriptors[EGRESS_FIRST_LISTENER_FD + EGRESS_MOST_LISTENERS] = {
		null,
		null,
		null,
		[EGRESS_PLAN_FD] = sealed,
		[EGRESS_EVENTS_FD] = theirs,
		[EGRESS_UPLINK_FD] = given.uplink,
		[EGRESS_TRUST_FD] = host_fd_valid(given.trust) ? given.trust : null,
	};

	memcpy(descriptors + EGRESS_FIRST_LISTENER_FD, given.listeners,
	       plan->listener_count * sizeof(struct host_fd));
	err = spawn_afresh(program, "cordon-egress", descriptors,
			   EGRESS_FIRST_LISTENER_FD + (int)plan->listener_count, &process->pid);
	if (err == 0)
		process->channel = host_fd_move(&ours);
	return err;
}

int egress_process_start(struct egress_process *process, const struct egress_plan *plan,
			 struct egress_descriptors descriptors, struct problem *problem)
{
	scoped_free char *program = helper_find("egress", problem);
	const int err = program ? spawn(process, program, plan, descriptors) : -ENOENT;

	if (err < 0 && program)
		problem_set(problem, err, "cannot execute '%s': %s; build or install cordon again",
			    program, strerror(-err));
	return err;
}

bool egress_process_receive(struct egress_process *process, struct egress_event *event)
{
	ssize_t size;

	/* If it left with an order unread, that is reported once, ahead of its last events. */
	do
		size = recv(process->channel.raw, event, sizeof(*event), 0);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	if (size != sizeof(*event)) {
		host_fd_close(&process->channel);
		return false;
	}
	END_TEXT(event->program);
	END_TEXT(event->object);
	END_TEXT(event->reason);
	END_TEXT(event->remedy);
	END_TEXT(event->address);
	END_TEXT(event->verb);
	END_TEXT(event->path);
	return true;
}

static bool receive_by(struct egress_process *process, struct egress_event *event,
		       uint64_t deadline)
{
	return clock_now() < deadline && poll_until(process->channel, POLLIN, deadline) &&
	       egress_process_receive(process, event);
}

int egress_process_await_start(struct egress_process *process, struct problem *problem)
{
	struct egress_event event;

	if (!receive_by(process, &event, clock_now() + PATIENCE_MS))
		return problem_set(problem, -ECHILD,
				   "cordon-egress did not start; run it by hand, from cordon's "
				   "libexec directory, to see whether it lacks a library");
	return event.kind == EGRESS_READY ? 0 : problem_set(problem, -EINVAL, "%s", event.reason);
}

int egress_process_order(const struct egress_process *process, const struct egress_order *order)
{
	return send(process->channel.raw, order, sizeof(*order), MSG_DONTWAIT | MSG_NOSIGNAL) < 0
		       ? last_error()
		       : 0;
}

bool egress_process_order_and_wait(struct egress_process *process, const struct egress_order *order,
				   const struct passed_fds *fds, struct egress_events *deferred)
{
	const size_t most_deferred = (16 << 20) / sizeof(struct egress_event);
	const uint64_t deadline = clock_now() + PATIENCE_MS;
	struct egress_event event;

	if (seqpacket_send(process->channel, order, sizeof(*order), fds, MSG_DONTWAIT) < 0)
		return false;
	while (deferred->count < most_deferred && receive_by(process, &event, deadline)) {
		if (event.kind == EGRESS_DONE)
			return true;
		vector_push(deferred, event);
	}
	return false;
}

int egress_process_reap(struct egress_process *process)
{
	int status = 0;

	if (process->pid > 0 && waitpid(process->pid, &status, WNOHANG) == 0) {
		kill(process->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
	}
	host_fd_close(&process->channel);
	process->pid = 0;
	return status;
}
