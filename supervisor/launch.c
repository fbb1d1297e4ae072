#include "supervisor/launch.h"

#include <stddef.h>
#include <sys/socket.h>

#include "base/spawn.h"
#include "supervisor/plan.h"

int supervisor_spawn(const struct sandbox_plan *plan, struct supervisor_link *out)
{
	scoped_writer encoded = {0};
	scoped_fd file = HOST_FD_NONE;
	int ends[2];

	plan_encode(plan, &encoded);

	int err = encoded.failed
			  ? -ENOMEM
			  : host_fd_sealed("cordon-plan", 0, encoded.data, encoded.size, &file);

	if (err < 0)
		return err;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();

	scoped_fd ours = {ends[0]};
	scoped_fd theirs = {ends[1]};
	const struct host_fd descriptors[PASSED_FD_COUNT] = {
		plan->stdio[0],
		plan->stdio[1],
		plan->stdio[2],
		[PLAN_FD] = file,
		[CHANNEL_FD] = theirs,
		[SCRATCH_FD] = plan->scratch,
		[UPLINK_FD] = plan->uplink,
		[TERMINAL_FD] = plan->terminal,
	};

	err = spawn_afresh("/proc/self/exe", SUPERVISOR_ARGV0, descriptors,
			   host_fd_valid(plan->terminal) ? PASSED_FD_COUNT : TERMINAL_FD,
			   &out->pid);
	if (err == 0)
		out->channel = host_fd_move(&ours);
	return err;
}

int supervisor_next_event(const struct supervisor_link *link, struct supervisor_event *out)
{
	ssize_t size;

	*out = (struct supervisor_event){0};
	/* If it left with an order unread, that is reported once, ahead of its last events. */
	do
		size = recv(link->channel.raw, out, sizeof(*out), 0);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	if (size <= 0)
		return (int)checked(size);
	out->program[sizeof(out->program) - 1] = '\0';
	out->object[sizeof(out->object) - 1] = '\0';
	return (size_t)size >= offsetof(struct supervisor_event, object) ? 1 : -EBADMSG;
}

int supervisor_order(const struct supervisor_link *link, enum supervisor_order_kind kind,
		     int signal)
{
	const struct supervisor_order order = {kind, signal};

	return send(link->channel.raw, &order, sizeof(order), MSG_NOSIGNAL) < 0 ? last_error() : 0;
}
