#include "supervisor/fastpath/stub_requests.h"

#include "base/monotonic.h"
#include "protocol/lock_lease.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/notify/call.h"
#include <sys/syscall.h>

TASK_LOCAL(uint64_t, channel_of, NULL); /* of its call, or 0 */

/* What a dynamic linker opens may be a program, which the rules for exec must see. */
static bool may_use_stub(const struct task *task)
{
	return !supervisor.plan->no_stub && task->loaded && !task->loaded->is_linker &&
	       vfs_acts_as_first(task_credentials(task));
}

void stub_requests_plan(struct task *task, struct stub_plan *plan)
{
	scoped_fd socket = HOST_FD_NONE;
	uint64_t channel;

	plan->is_on = may_use_stub(task) && !task->filtered;
	plan->socket = -1;
	if (vfs_plan_stub(&task->caller, plan) && plan->is_on)
		call_sites_plan(task, plan);
	if (plan->site_count == 0 || vfs_channel_open(true, &channel, &socket) < 0 ||
	    (plan->socket = guest_add_fd(task, socket, true)) < 0)
		return;
	vfs_start_stub(&task->caller, plan, channel);
	task->loaded->guessed_at = monotonic_ms();
}

void stub_requests_note_call(struct task *task, const struct seccomp_data *call)
{
	*channel_of(task) =
		call->nr == SYS_openat && call->args[5] == UNTRAPPED_MARK ? call->args[4] : 0;
}

bool stub_requests_has_channel(const struct task *task)
{
	return *channel_of(task) != 0;
}

long stub_requests_return_fd(struct task *task, struct host_fd *fd, bool close_on_exec)
{
	return *channel_of(task) && vfs_channel_send(*channel_of(task), *fd) == 0
		       ? SENT_THROUGH_CHANNEL
		       : guest_return_fd(task, fd, close_on_exec);
}

void stub_requests_drop_held(pid_t tid, int *numbers, size_t *count)
{
	scoped_task task = task_find(tid);
	struct stub_state state;
	size_t kept = 0;

	if (!task || !task->loaded ||
	    guest_read(task, &state, (struct guest_ptr){task->loaded->stub_state}, sizeof(state)) <
		    0)
		return;
	for (size_t i = 0; i < *count; i++) {
		if (!fd_may_be_held(numbers[i]) || !state.is_held[numbers[i] - FIRST_HELD_FD])
			numbers[kept++] = numbers[i];
	}
	*count = kept;
}

static int open_ahead(struct task *task, struct guest_ptr address)
{
	struct open_ahead_request request;
	struct guest_path sibling;
	char names[OPEN_AHEAD_MOST_BYTES];

	if (guest_read(task, &request, address, sizeof(request)) < 0 || request.size == 0 ||
	    request.size > sizeof(names) ||
	    guest_read(task, names, (struct guest_ptr){request.names}, request.size) < 0 ||
	    names[request.size - 1] != '\0' ||
	    (request.sibling &&
	     guest_copy_path(task, (struct guest_ptr){request.sibling}, &sibling) < 0))
		return -EINVAL;
	task->loaded->guessed_at = monotonic_ms();
	return vfs_open_ahead(&task->caller, &request, request.sibling ? sibling.text : NULL,
			      names);
}

long stub_requests_serve(struct task *task, int request, uint64_t argument)
{
	scoped_fd file = HOST_FD_NONE;
	int err = -EINVAL;

	if (!may_use_stub(task))
		return err;
	if (request == OPEN_AHEAD_REQUEST)
		return open_ahead(task, (struct guest_ptr){argument});
	if (request == CACHE_REQUEST)
		err = vfs_lookup_cache_open(&file);
	else if (request == CHANNEL_REQUEST)
		err = vfs_channel_open(false, &(uint64_t){0}, &file);
	else if (request == LOCK_LEASE_REQUEST)
		err = vfs_lock_lease(&task->caller, (int)argument, &file) ?: memfds_note(file);
	return err < 0 ? err : guest_return_fd(task, &file, true);
}
