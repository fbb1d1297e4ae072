/* listen(2), which the audit log hears of. */
#include "supervisor/observe/evidence.h"
#include "syscalls/handlers/socket.h"

long sys_listen(struct task *task, const struct listen_args *args)
{
	const int err = net_listen(net_caller_of(task), args->fd.nr, args->backlog);
	scoped_writer tail = {0};
	struct net_address name;

	if (err == 0 && supervisor.plan->audits &&
	    net_get_name(net_caller_of(task), args->fd.nr, false, &name) == 0) {
		wire_put_raw(&tail, name.bytes, name.length);
		evidence_tell(task, &(struct supervisor_event){.kind = EVENT_LISTENING}, &tail);
	}
	return err;
}
