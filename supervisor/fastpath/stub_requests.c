#include "supervisor/fastpath/stub_requests.h"

#include "base/monotonic.h"
#include "protocol/lock_lease.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/notify/call.h"

/* What a dynamic linker opens may be a program, which the rules for exec must see. */
static bool may_use_stub(const struct task *task)
{
	return !supervisor.plan->no_cache && task->loaded && !task->loaded->is_linker;
}

void stub_requests_plan(struct task *task, struct stub_plan *plan)
{
	scoped_fd socket = HOST_FD_NONE;

	plan->is_on = may_use_stub(task) && !task->filtered;
	plan->socket = -1;
	if (plan->is_on)
		call_sites_plan(task, plan);
	if (vfs_start_stub(&task->caller, plan, plan->site_count > 0 ? &socket : NULL) < 0)
		return;
	plan->socket = guest_add_fd(task, socket, true);
	task->loaded->guessed_at = monotonic_ms();
}

static int open_ahead(struct task *task, struct guest_ptr address, struct host_fd *out)
{
	struct open_ahead_request request;
	struct guest_path sibling;
	uint8_t names[OPEN_AHEAD_MOST_BYTES];

	if (guest_read(task, &request, address, sizeof(request)) < 0 || request.size == 0 ||
	    request.size > sizeof(names) ||
	    guest_read(task, names, (struct guest_ptr){request.names}, request.size) < 0 ||
	    names[request.size - 1] != '\0' ||
	    (request.sibling &&
	     guest_copy_path(task, (struct guest_ptr){request.sibling}, &sibling) < 0))
		return -EINVAL;
	task->loaded->guessed_at = monotonic_ms();
	return vfs_open_ahead(
		&task->caller,
		(struct vfs_path){request.dir, .text = request.sibling ? sibling.text : NULL},
		request.flags, (struct wire_reader){names, request.size, false}, out);
}

long stub_requests_serve(struct task *task, int request, uint64_t argument)
{
	scoped_fd file = HOST_FD_NONE;
	int err = -EINVAL;

	if (!may_use_stub(task))
		return err;
	if (request == CACHE_REQUEST)
		err = vfs_lookup_cache_open(&file);
	else if (request == OPEN_AHEAD_REQUEST)
		err = open_ahead(task, (struct guest_ptr){argument}, &file);
	else if (request == LOCK_LEASE_REQUEST)
		err = vfs_lock_lease(&task->caller, (int)argument, &file) ?: memfds_note(file);
	return err < 0 ? err : guest_return_fd(task, &file, true);
}
