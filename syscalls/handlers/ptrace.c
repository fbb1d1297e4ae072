/*
 * As much of ptrace(2) as LeakSanitizer needs: a helper stops the threads whose memory it shares,
 * and reads their registers. The kernel never sees the guest's call.
 */
#include <sys/param.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/monotonic.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/handlers.h"

enum {
	PATIENCE_MS = 5000,
	REGISTER_SET_LIMIT = 32768,
};

struct attachment {
	_Atomic pid_t owner;	/* the guest thread that has attached to this one, or 0 */
	atomic_bool unreported; /* to the owner's wait4 */
};

TASK_LOCAL(struct attachment, attachment_of, NULL);

/* Only the tracer uses the variables below. */
static bool has_attachments;
static struct task *attaching; /* the thread that the request under way waits for */
static int64_t attach_deadline;

static long detach(struct task *target)
{
	attachment_of(target)->owner = 0;
	suspend_end(target, SUSPEND_FOR_GUEST);
	return 0;
}

static long finish_attach(struct request *request)
{
	const int64_t left = attach_deadline - monotonic_ms();

	if (suspend_is_pending(attaching) && left > 0)
		return request_wait((int)left, finish_attach);

	scoped_task target = move_pointer(&attaching);

	/* The caller may have been killed meanwhile. */
	if (!task_is_suspended(target) || task_is_gone(request->caller)) {
		detach(target);
		return -ESRCH;
	}
	attachment_of(target)->unreported = true;
	attachment_of(target)->owner = request->caller->tid;
	has_attachments = true;
	return 0;
}

static long attach(struct request *request, struct task *target)
{
	if (target->address_space != request->caller->address_space ||
	    target->pid == request->caller->pid || attachment_of(target)->owner)
		return -EPERM;
	suspend_begin(target, SUSPEND_FOR_GUEST);
	attaching = task_retain(target);
	attach_deadline = monotonic_ms() + PATIENCE_MS;
	return finish_attach(request);
}

static long read_register_set(struct task *caller, struct task *target, uint64_t set,
			      struct iovec *guests)
{
	char bytes[REGISTER_SET_LIMIT];
	struct iovec ours = {bytes, MIN(guests->iov_len, sizeof(bytes))};

	if (!register_set_is_readable(set))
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

static long perform(struct request *request)
{
	struct task *caller = request->caller;
	const uint64_t *arguments = request->arguments;
	scoped_task target = task_find((pid_t)arguments[1]);

	if (target && arguments[0] == PTRACE_ATTACH)
		return attach(request, target);
	if (!target || attachment_of(target)->owner != caller->tid)
		return -ESRCH;
	switch (arguments[0]) {
	case PTRACE_DETACH:
		return detach(target);
	case PTRACE_GETREGSET:
		return read_named_set(caller, target, arguments[2],
				      (struct guest_ptr){arguments[3]});
	default:
		if (!request_reads_registers(arguments[0]))
			return -EIO;
		return read_register_set(
			caller, target, NT_PRSTATUS,
			&(struct iovec){(void *)arguments[3], sizeof(struct registers)});
	}
}

long sys_ptrace(struct task *task, const struct ptrace_args *args)
{
	scoped_task target = task_find(args->tid);

	if (args->request == PTRACE_TRACEME || args->request == PTRACE_SEIZE ||
	    (args->request == PTRACE_ATTACH && target &&
	     target->address_space != task->address_space)) {
		evidence_deny(task, &(struct supervisor_event){.kind = EVENT_DENIED_TRACING});
		return -EPERM;
	}
	if (!target)
		return -ESRCH;
	return request_submit(
		task, perform,
		(uint64_t[6]){args->request, args->tid, args->address, args->data.addr});
}

/* The kernel answers, unless the caller has attached to that thread and not yet seen it stop. */
long sys_wait4(struct task *task, const struct wait4_args *args)
{
	scoped_task target = task_find(args->pid);
	const int stopped = W_STOPCODE(SIGSTOP);

	if (!target || attachment_of(target)->owner != task->tid ||
	    !atomic_exchange(&attachment_of(target)->unreported, false))
		return CALL_CONTINUE;

	int err = guest_write_optional(task, args->status, &stopped, sizeof(stopped));

	return err < 0 ? err : args->pid;
}

void ptrace_task_ended(struct task *task)
{
	if (!has_attachments)
		return;
	has_attachments = false;
	for_each_task(each, TASKS_ALL) {
		if (attachment_of(each.task)->owner == task->tid)
			detach(each.task);
		has_attachments |= attachment_of(each.task)->owner != 0;
	}
}
