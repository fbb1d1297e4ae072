#include "supervisor/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/socket.h>

#include "supervisor/plan.h"

/* Each goes by way of a high number, since a source may be in another one's place. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, const struct host_fd sources[],
			       int count)
{
	int spare = PASSED_FD_COUNT;
	int err = 0;

	for (int i = 0; i < count; i++)
		spare = sources[i].raw >= spare ? sources[i].raw + 1 : spare;
	for (int i = 0; i < count && err == 0; i++)
		err = posix_spawn_file_actions_adddup2(actions, sources[i].raw, spare + i);
	for (int i = 0; i < count && err == 0; i++)
		err = posix_spawn_file_actions_adddup2(actions, spare + i, i);
	return err != 0 ? err : posix_spawn_file_actions_addclosefrom_np(actions, count);
}

/* In a session of its own, it gets none of the terminal's signals. */
static int spawn(const struct host_fd descriptors[], int count, pid_t *pid)
{
	char *const argv[] = {SUPERVISOR_ARGV0, NULL};
	char *const no_environment[] = {NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;

	sigfillset(&all);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

	int err = arrange_descriptors(&actions, descriptors, count);

	if (err == 0)
		err = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, argv,
				  no_environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -err;
}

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

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();

	scoped_fd our_uplink = {ends[0]};
	scoped_fd their_uplink = {ends[1]};
	const struct host_fd descriptors[PASSED_FD_COUNT] = {
		plan->stdio[0],
		plan->stdio[1],
		plan->stdio[2],
		[PLAN_FD] = file,
		[CHANNEL_FD] = theirs,
		[SCRATCH_FD] = plan->scratch,
		[UPLINK_FD] = their_uplink,
		[TERMINAL_FD] = plan->terminal,
	};

	err = spawn(descriptors, host_fd_valid(plan->terminal) ? PASSED_FD_COUNT : TERMINAL_FD,
		    &out->pid);
	if (err < 0)
		return err;
	out->channel = host_fd_move(&ours);
	out->uplink = host_fd_move(&our_uplink);
	return 0;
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
