#include "supervisor/notify/call.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "base/scoped.h"
#include "supervisor/ptrace/request.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/ptrace/replace_fds.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/limits/limits.h"
#include "supervisor/ptrace/park.h"
#include "supervisor/fastpath/call_sites.h"
#include "syscalls/handlers.h"

enum {
	/* The kernel wakes every idle worker for each request, so more are not always faster. */
	USUAL_WORKERS = 2,
	WORKER_LIMIT = 64,
	/* A further one leaves after this many requests in a row that it had to itself. */
	LONELY_REQUESTS = 1000,
	STACK_BYTES = 512 << 10,
};

static _Thread_local enum {
	NOT_A_WORKER,
	WORKING,
	REPLACED
} role;

void notify_answer(struct sandbox *sandbox, uint64_t notification, long result)
{
	struct seccomp_notif_resp response = {.id = notification};

	if (result == CALL_CONTINUE)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		response.error = (int)result;
	else
		response.val = result;
	/* This fails only if the caller has died. */
	ioctl(sandbox->listener.raw, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int notify_add_fd(struct sandbox *sandbox, uint64_t notification, struct host_fd fd, int number,
		  bool close_on_exec)
{
	struct seccomp_notif_addfd request = {
		.id = notification,
		.flags = number >= 0 ? SECCOMP_ADDFD_FLAG_SETFD : 0,
		.srcfd = (uint32_t)fd.raw,
		.newfd = number >= 0 ? (uint32_t)number : 0,
		.newfd_flags = close_on_exec ? O_CLOEXEC : 0,
	};
	int result =
		(int)checked(ioctl(sandbox->listener.raw, SECCOMP_IOCTL_NOTIF_ADDFD, &request));

	return result == -EBADF ? -EMFILE : result;
}

static bool may_lose_answers(void)
{
	struct utsname system;
	char *rest = NULL;

	if (uname(&system) < 0)
		return true;

	long major = strtol(system.release, &rest, 10);

	return major < 6 || (major == 6 && strtol(rest + 1, NULL, 10) < 18);
}

/*
 * Before Linux 6.18, a caller that a signal wakes just as its answer comes drops the answer, and
 * makes the call again. Once it has handled an ADDFD, even one that fails, only a kill wakes it.
 */
static void secure_answer(struct sandbox *sandbox, const struct seccomp_notif *request)
{
	if (sandbox->may_lose_answers && !syscall_can_repeat(request->data.nr))
		notify_add_fd(sandbox, request->id, sandbox->loader, INT_MAX, true);
}

struct reply {
	long result;
	struct host_fd fd;
	bool close_on_exec;
};

static struct reply run_handler(struct task *task, const struct seccomp_notif *request)
{
	scoped_lock(&task->serving);

	/* The id may have passed to another guest since the request was made. */
	if (ioctl(task->sandbox->listener.raw, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->id) < 0)
		return (struct reply){-ESRCH, HOST_FD_NONE, false};
	task->notification = request->id;
	crowd_note_call(task);
	huddle_note_call(task);
	limits_release_child(task);

	long result = sites_count(task, request->data.nr, request->data.instruction_pointer)
			      ? CALL_ERRAND
			      : syscall_dispatch(task, request->data.nr,
						 (const uint64_t *)request->data.args);

	if (result == -ENOENT)
		evidence_note_miss(task, request->data.nr, (const uint64_t *)request->data.args);
	task->continued = result == CALL_CONTINUE;
	if (result == VFS_WAIT)
		park_request(task);
	else
		task->parking.state = PARK_NONE;
	if (result == VFS_FOLLOW)
		result = follow_request(task);
	return (struct reply){result, host_fd_move(&task->reply_fd), task->reply_closes_on_exec};
}

static struct reply find_reply(struct sandbox *sandbox, const struct seccomp_notif *request)
{
	scoped_task task = task_find(sandbox, (pid_t)request->pid);

	return task ? run_handler(task, request) : (struct reply){-ENOSYS, HOST_FD_NONE, false};
}

static void serve(struct sandbox *sandbox, const struct seccomp_notif *request)
{
	struct reply reply = find_reply(sandbox, request);

	/*
	 * Our copy goes before the guest runs on, or it would hide the guest's close. ADDFD's own
	 * way of answering would also wake the guest on another core, which costs three times as
	 * much.
	 */
	if (host_fd_valid(reply.fd)) {
		reply.result =
			notify_add_fd(sandbox, request->id, reply.fd, -1, reply.close_on_exec);
		host_fd_close(&reply.fd);
	} else if (reply.result >= 0) {
		secure_answer(sandbox, request);
	}
	if (reply.result != VFS_WAIT && reply.result != CALL_ERRAND)
		notify_answer(sandbox, request->id, reply.result);
}

static int add_worker(struct sandbox *sandbox);

/* There is one more whenever all are busy, up to one for each core. */
static void adjust_workers(struct sandbox *sandbox, unsigned busy)
{
	static _Thread_local unsigned lonely;
	unsigned wanted = sandbox->wanted_workers;

	lonely = busy == 1 ? lonely + 1 : 0;
	if (busy >= wanted && wanted < sandbox->cores) {
		if (atomic_compare_exchange_strong(&sandbox->wanted_workers, &wanted, wanted + 1) &&
		    add_worker(sandbox) < 0)
			sandbox->wanted_workers--;
	} else if (lonely >= LONELY_REQUESTS && wanted > USUAL_WORKERS &&
		   atomic_compare_exchange_strong(&sandbox->wanted_workers, &wanted, wanted - 1)) {
		role = REPLACED;
	}
}

static void *work(void *self)
{
	struct sandbox *sandbox = self;

	role = WORKING;
	while (role == WORKING) {
		struct seccomp_notif request = {0};

		if (ioctl(sandbox->listener.raw, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0) {
			adjust_workers(sandbox, ++sandbox->busy_workers);
			serve(sandbox, &request);
			sandbox->busy_workers--;
		} else if (sandbox->ending) {
			break;
		} else if (errno != ENOENT && errno != EINTR) {
			abort();
		}
	}
	sandbox->workers--;
	return NULL;
}

static int add_worker(struct sandbox *sandbox)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int err = EAGAIN;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (sandbox->workers++ < WORKER_LIMIT)
		err = pthread_create(&thread, &attributes, work, sandbox);
	if (err != 0)
		sandbox->workers--;
	pthread_attr_destroy(&attributes);
	return -err;
}

int notify_start_workers(struct sandbox *sandbox)
{
	int err = 0;

	sandbox->may_lose_answers = may_lose_answers();
	sandbox->wanted_workers = USUAL_WORKERS;
	for (int i = 0; i < USUAL_WORKERS && err == 0; i++)
		err = add_worker(sandbox);
	return err;
}

void notify_going_slow(struct sandbox *sandbox)
{
	if (role == WORKING && add_worker(sandbox) == 0)
		role = REPLACED;
}
