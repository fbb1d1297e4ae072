#include "supervisor/notify/call.h"

#include "arch/syscalls.h"
#include "protocol/meter.h"
#include "supervisor/notify/kernel.h"

struct reply {
	long result;
	struct host_fd fd; /* if there is one, its number in the guest becomes the result */
	bool close_on_exec;
};

/* A task's latest call. It is guarded by the task's `serving`. */
struct call {
	uint64_t notification;
	struct reply *reply; /* while a worker serves it */
	bool was_continued;
};

TASK_LOCAL(struct call, call_of, NULL);

static struct host_fd listener;

void notify_listen(struct host_fd new_listener)
{
	listener = new_listener;
}

bool notify_set_sync_wake_up(bool on)
{
	return ioctl(listener.raw, SECCOMP_IOCTL_NOTIF_SET_FLAGS,
		     on ? SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP : 0) == 0;
}

int notify_receive(struct seccomp_notif *out)
{
	return (int)checked(ioctl(listener.raw, SECCOMP_IOCTL_NOTIF_RECV, out));
}

static void answer(uint64_t notification, long result)
{
	struct seccomp_notif_resp response = {.id = notification};

	if (result == CALL_CONTINUE)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		response.error = (int)result;
	else
		response.val = result;
	/* This fails only if the caller has died. */
	ioctl(listener.raw, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

/* Gives the caller a copy of `fd`, as `number` unless that is -1. Returns the number. */
static int add_fd(uint64_t notification, struct host_fd fd, int number, bool close_on_exec)
{
	struct seccomp_notif_addfd request = {
		.id = notification,
		.flags = number >= 0 ? SECCOMP_ADDFD_FLAG_SETFD : 0,
		.srcfd = (uint32_t)fd.raw,
		.newfd = number >= 0 ? (uint32_t)number : 0,
		.newfd_flags = close_on_exec ? O_CLOEXEC : 0,
	};
	int result =
		meter_note_buffer(fd)
			?: (int)checked(ioctl(listener.raw, SECCOMP_IOCTL_NOTIF_ADDFD, &request));

	return result == -EBADF ? -EMFILE : result;
}

bool call_only_asks(long number)
{
	number = syscall_modern_form(number);
	return number == SYS_newfstatat || number == SYS_fstat || number == SYS_statx ||
	       number == SYS_faccessat || number == SYS_faccessat2 || number == SYS_readlinkat ||
	       number == SYS_getcwd;
}

static struct reply find_reply(const struct seccomp_notif *request, call_server *serve)
{
	scoped_task task = task_find((pid_t)request->pid);
	struct reply reply = {task ? -ESRCH : -ENOSYS, HOST_FD_NONE, false};

	if (!task)
		return reply;

	struct call *call = call_of(task);

	scoped_lock(&task->serving);
	/* The id may have passed to another guest since the request was made. */
	if (ioctl(listener.raw, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->id) < 0)
		return reply;
	call->notification = request->id;
	call->reply = &reply;
	reply.result = serve(task, &request->data);
	call->reply = NULL;
	call->was_continued = reply.result == CALL_CONTINUE;
	return reply;
}

void notify_serve(const struct seccomp_notif *request, call_server *serve)
{
	struct reply reply = find_reply(request, serve);

	if (host_fd_valid(reply.fd)) {
		/*
		 * Our copy goes before the guest runs on, or it would hide the guest's close.
		 * ADDFD's own way of answering would also wake the guest on another core, which
		 * costs three times as much.
		 */
		reply.result = add_fd(request->id, reply.fd, -1, reply.close_on_exec);
		host_fd_close(&reply.fd);
	} else if (reply.result >= 0 && supervisor.plan->kernel_loses_answers &&
		   !call_only_asks(request->data.nr)) {
		/*
		 * Before Linux 6.18, a caller that a signal wakes just as its answer comes drops
		 * the answer, and makes the call again. Once it has handled an ADDFD, even one that
		 * fails, only a kill wakes it.
		 */
		add_fd(request->id, supervisor.plan->loader, INT_MAX, true);
	}
	if (reply.result != CALL_DEFERRED)
		answer(request->id, reply.result);
}

void call_answer(struct task *task, long result)
{
	answer(call_of(task)->notification, result);
}

bool call_is_awaited(const struct task *task)
{
	return ioctl(listener.raw, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_of(task)->notification) == 0;
}

bool call_was_continued(const struct task *task)
{
	return call_of(task)->was_continued;
}

long guest_return_fd(struct task *task, struct host_fd *fd, bool close_on_exec)
{
	*call_of(task)->reply = (struct reply){0, host_fd_move(fd), close_on_exec};
	return 0;
}

int guest_add_fd(struct task *task, struct host_fd fd, bool close_on_exec)
{
	return add_fd(call_of(task)->notification, fd, -1, close_on_exec);
}

int guest_replace_fd(struct task *task, struct guest_fd old, struct host_fd fd, bool close_on_exec)
{
	int number = add_fd(call_of(task)->notification, fd, old.nr, close_on_exec);

	return number < 0 ? number : 0;
}

int guest_add_pair(struct task *task, struct host_fd first, struct host_fd second,
		   bool close_on_exec, struct guest_ptr numbers)
{
	int added[2];

	/* A descriptor cannot be taken back, so the room and the memory are tried first. */
	int err = guest_check_room(task, 2);

	if (err == 0)
		err = guest_read(task, added, numbers, sizeof(added));
	if (err == 0)
		err = guest_write(task, numbers, added, sizeof(added));
	if (err < 0)
		return err;
	added[0] = guest_add_fd(task, first, close_on_exec);
	if (added[0] < 0)
		return added[0];
	added[1] = guest_add_fd(task, second, close_on_exec);
	if (added[1] < 0)
		return added[1];
	return guest_write(task, numbers, added, sizeof(added));
}
