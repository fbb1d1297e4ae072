#include "supervisor/net_hooks.h"

#include "supervisor/guest/signals.h"
#include "supervisor/ptrace/stop.h"

/* While a guest has the group's id as its own, the group can hold only guests. */
static void set_owner(struct host_fd fd, pid_t pid, bool whole_group)
{
	const pid_t group = whole_group ? getpgid(pid) : -1;
	scoped_held_task leader = group > 0 ? task_hold(group) : NULL;
	scoped_held_task task = leader ? NULL : task_hold(pid);

	if (leader || task)
		fcntl(fd.raw, F_SETOWN, leader ? -group : pid);
}

static void tell_out_of_room(bool for_sockets)
{
	static bool has_told; /* under the sockets' lock */

	if (!has_told)
		launcher_send(
			&(struct supervisor_event){.kind = EVENT_OUT_OF_SOCKETS,
						   .code = for_sockets ? NET_SOCKET_LIMIT : 0},
			NULL);
	has_told = true;
}

const struct net_hooks net_hooks = {set_owner, tell_out_of_room};

int net_hooks_refuse_send(struct task *task, int result, uint64_t flags)
{
	if (result == -EPIPE && !(flags & MSG_NOSIGNAL)) {
		const siginfo_t info = signal_from(task->pid, SIGPIPE, SI_USER);

		signal_thread(task->pid, task->tid, &info);
	}
	return result;
}

/* The descriptor that a call with no address writes to, or -1. */
static int written_descriptor(const struct call_site *call)
{
	switch (call->number) {
	case SYS_write:
	case SYS_writev:
	case SYS_pwritev2:
	case SYS_sendfile:
		return (int)call->arguments[0];
	case SYS_sendto:
		return call->arguments[4] ? -1 : (int)call->arguments[0];
	default:
		return call->number == SYS_splice ? (int)call->arguments[2] : -1;
	}
}

void net_hooks_on_trap(struct task *task)
{
	struct registers registers;

	if (stop_state_of(task) != STOP_RUNNING || registers_read(&task->tracee, &registers) < 0 ||
	    registers_result(&registers) < 0)
		return;

	const struct call_site call = registers_call(&registers);
	const int fd = written_descriptor(&call);
	const int err = fd < 0 ? 0 : net_refuse_write(task->tid, fd);

	if (err == 0)
		return;
	registers_set_result(&registers, err);
	registers_write(&task->tracee, &registers);
	net_hooks_refuse_send(task, err, call.number == SYS_sendto ? call.arguments[3] : 0);
}

bool net_hooks_own_signal(struct task *task, int signal)
{
	siginfo_t info;

	return signal == SIGCONT && ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) == 0 &&
	       info.si_code >= POLL_IN && info.si_code <= POLL_HUP;
}
