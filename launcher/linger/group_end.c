#include "launcher/linger/group_end.h"

#include <poll.h>
#include <unistd.h>

#include "base/deadline.h"
#include "protocol/supervisor.h"

enum {
	LOOK_MS = 20,
	/* Only a paused sandbox, or a group that forks without end, takes this long to die. */
	KILLING_MS = 2000,
};

static bool list_processes(struct host_fd launcher, uint64_t deadline, struct wire_reader *ids)
{
	struct supervisor_event event;

	supervisor_order(launcher, (struct supervisor_order){ORDER_LIST_PROCESSES, 0, 0}, NULL);
	while (poll_until(launcher, POLLIN, deadline) &&
	       supervisor_next_event(launcher, &event, ids) > 0)
		if (event.kind == EVENT_PROCESSES)
			return true;
	return false;
}

/* The supervisor makes sure that what it is told to kill is still a guest. */
static bool find_members(struct host_fd launcher, struct wire_reader ids, pid_t group, bool kills)
{
	bool has_found = false;

	while (ids.left >= sizeof(pid_t)) {
		const pid_t pid = (pid_t)wire_get_u32(&ids);

		if (getpgid(pid) != group)
			continue;
		has_found = true;
		if (kills)
			supervisor_order(launcher,
					 (struct supervisor_order){ORDER_KILL_PROCESS, pid, 0},
					 NULL);
	}
	return has_found;
}

void group_end(struct host_fd launcher, pid_t group)
{
	const uint64_t kill_at = clock_now() + GRACE_MS;
	const uint64_t deadline = kill_at + KILLING_MS;
	struct wire_reader ids;

	while (clock_now() < deadline && list_processes(launcher, deadline, &ids) &&
	       find_members(launcher, ids, group, clock_now() >= kill_at))
		usleep(LOOK_MS * 1000);
}
