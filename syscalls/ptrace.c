#include "syscalls/ptrace.h"

#include <elf.h>
#include <signal.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/monotonic.h"
#include "supervisor/ptrace/suspend.h"
#include "supervisor/ptrace/request.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/tracer.h"

enum {
	PATIENCE_MS = 5000,
	REGISTER_SET_LIMIT = 32768,
};

static long attach(struct task *caller, struct task *target)
{
	int64_t deadline = monotonic_ms() + PATIENCE_MS;

	if (target->detention.holder)
		return -EPERM;
	detain_begin(target);
	if (!detain_await(target, deadline)) {
		detain_end(target);
		return -ESRCH;
	}
	/* The caller may have been killed meanwhile. */
	target->detention.holder = caller->gone ? 0 : caller->tid;
	target->detention.unreported = true;
	caller->sandbox->has_holders = true;
	detain_end(target);
	return 0;
}

static long detach(struct task *target)
{
	target->detention.holder = 0;
	detain_end(target);
	return 0;
}

static long read_register_set(struct task *caller, struct task *target, uint64_t set,
			      struct iovec *guests)
{
	char bytes[REGISTER_SET_LIMIT];
	struct iovec ours = {bytes,
			     guests->iov_len < sizeof(bytes) ? guests->iov_len : sizeof(bytes)};

	if (set != NT_PRSTATUS && set != NT_PRFPREG && set != NT_X86_XSTATE)
		return -EINVAL;
	if (ptrace(PTRACE_GETREGSET, target->tid, set, &ours) < 0)
		return last_error();
	guests->iov_len = ours.iov_len;
	return guest_write(caller, (struct guest_ptr){(uint64_t)guests->iov_base}, bytes,
			   ours.iov_len);
}

static long read_named_set(struct task *caller, struct task *target, uint64_t set,
			   struct guest_ptr vector)
{
	struct iovec guests;
	long err = guest_read(caller, &guests, vector, sizeof(guests));

	if (err == 0)
		err = read_register_set(caller, target, set, &guests);
	return err < 0 ? err : guest_write(caller, vector, &guests, sizeof(guests));
}

static long perform(struct task *caller, const uint64_t arguments[4])
{
	scoped_task target = task_find(caller->sandbox, (pid_t)arguments[1]);

	if (!target)
		return -ESRCH;
	if (arguments[0] == PTRACE_ATTACH)
		return target->address_space == caller->address_space && target->pid != caller->pid
			       ? attach(caller, target)
			       : -EPERM;
	if (target->detention.holder != caller->tid)
		return -ESRCH;
	switch (arguments[0]) {
	case PTRACE_DETACH:
		return detach(target);
	case PTRACE_GETREGSET:
		return read_named_set(caller, target, arguments[2],
				      (struct guest_ptr){arguments[3]});
	case PTRACE_GETREGS:
		return read_register_set(
			caller, target, NT_PRSTATUS,
			&(struct iovec){(void *)arguments[3], sizeof(struct registers)});
	default:
		return -EIO;
	}
}

static long refuse(struct task *task)
{
	evidence_deny(task, &(struct supervisor_event){.kind = EVENT_DENIED_TRACING});
	return -EPERM;
}

long attach_serve(struct task *task, int request, pid_t tid, uint64_t address,
		  struct guest_ptr data)
{
	scoped_task target = task_find(task->sandbox, tid);

	if (request == PTRACE_TRACEME || request == PTRACE_SEIZE)
		return refuse(task);
	if (!target)
		return -ESRCH;
	if (request == PTRACE_ATTACH && target->address_space != task->address_space)
		return refuse(task);
	return errand_request(task, perform, (uint64_t[4]){request, tid, address, data.addr});
}

long attach_wait(struct task *task, pid_t tid, struct guest_ptr status)
{
	scoped_task target = task_find(task->sandbox, tid);
	const int stopped = W_STOPCODE(SIGSTOP);

	if (!target || target->detention.holder != task->tid ||
	    !atomic_exchange(&target->detention.unreported, false))
		return 0;

	int err = guest_write_optional(task, status, &stopped, sizeof(stopped));

	return err < 0 ? err : tid;
}

void attach_on_end(struct task *task)
{
	struct sandbox *sandbox = task->sandbox;
	scoped_writer all = {0};

	if (!sandbox->has_holders)
		return;
	sandbox->has_holders = false;
	tasks_list(sandbox, TASKS_ALL, &all);
	for_each_item(pid_t, tid, all) {
		scoped_task other = task_find(sandbox, *tid);

		if (other && other->detention.holder == task->tid)
			detach(other);
		sandbox->has_holders |= other && other->detention.holder;
	}
}
