#include "supervisor/ptrace/request.h"

#include <string.h>
#include <sys/syscall.h>

#include "protocol/loader.h"
#include "supervisor/notify/call.h"

struct queued_request {
	struct request request;
	request_step *step; /* the one to run next */
	struct queued_request *next;
};

TASK_LOCAL(struct queued_request, request_of, NULL);
/* Set only during the call that request_offer() injects. It is guarded by `serving`. */
TASK_LOCAL(const struct offer *, offer_to, NULL);

/* The accepted requests, each with a reference to its caller. Only the first is under way. */
static struct queued_request *queue;
static struct queued_request **queue_end = &queue;

/* How far the first request has got. */
static struct progress {
	bool has_begun;
	struct task *injected; /* the thread whose call it waits for */
	struct offer offer;
	int timeout;
} progress;

/* A caller is suspended at once, since the request under way may need its process stopped. */
static void accept_request(struct task *task)
{
	const bool is_accepted = suspend_begin(task, SUSPEND_FOR_REQUEST);

	stop_advance(task, ON_REQUEST_ANSWER);
	/* With a trap pending, the kernel takes the restart as its own, and no program sees it. */
	call_answer(task, is_accepted ? RESTART_ALWAYS : -ENOSYS);
	if (is_accepted) {
		*queue_end = request_of(task_retain(task));
		queue_end = &request_of(task)->next;
	}
}

long request_submit(struct task *task, request_step *first, const uint64_t arguments[6])
{
	struct queued_request *queued = request_of(task);

	/* A guest that has rewritten the loader can ask in the middle of an injected call. */
	if (suspend_is_wanted(task, SUSPEND_FOR_REQUEST) || !stop_advance(task, ON_DEFER))
		return -ENOSYS;
	*queued = (struct queued_request){.request.caller = task, .step = first};
	if (arguments)
		memcpy(queued->request.arguments, arguments, sizeof(queued->request.arguments));
	stop_hand_to_tracer(task, accept_request);
	return CALL_DEFERRED;
}

bool request_start(request_step *first)
{
	static struct queued_request own;

	if (queue)
		return false;
	own = (struct queued_request){.step = first};
	queue = &own;
	queue_end = &own.next;
	progress.has_begun = true;
	return true;
}

long request_wait(int milliseconds, request_step *next)
{
	queue->step = next;
	progress.timeout = milliseconds;
	return CALL_DEFERRED;
}

long request_inject(struct task *thread, long number, const uint64_t arguments[6],
		    request_step *next)
{
	inject_call(thread, number, arguments);
	progress.injected = thread;
	return request_wait(suspend_is_pending(thread) ? -1 : 0, next);
}

static void set_offer(struct task *thread, const struct offer *offer)
{
	scoped_lock(&thread->serving);
	*offer_to(thread) = offer;
}

long request_offer(struct task *thread, struct offer offer, request_step *next)
{
	progress.offer = offer;
	set_offer(thread, &progress.offer);
	return request_inject(thread, SYS_prctl, (uint64_t[6]){REPLACE_FD_REQUEST}, next);
}

long request_serve_offer(struct task *task)
{
	const struct offer *offer = *offer_to(task);

	if (!offer)
		return -EINVAL;
	return offer->number < 0 ? guest_add_fd(task, offer->file, offer->close_on_exec)
				 : guest_replace_fd(task, (struct guest_fd){offer->number},
						    offer->file, offer->close_on_exec);
}

long request_return_first_argument(struct request *request)
{
	return (long)request->arguments[0];
}

/* Returns CALL_DEFERRED until the first request is done. */
static long take_step(void)
{
	struct request *request = &queue->request;
	const struct task *awaited = progress.has_begun ? progress.injected : request->caller;

	progress.timeout = -1;
	if (awaited && suspend_is_pending(awaited))
		return CALL_DEFERRED;
	if (!progress.has_begun && !task_is_suspended(request->caller))
		return RESTART_ALWAYS;
	if (progress.injected)
		request->result = inject_result(progress.injected);
	if (progress.injected && *offer_to(progress.injected))
		set_offer(progress.injected, NULL);
	progress = (struct progress){.has_begun = true};
	return queue->step(request);
}

int requests_advance(void (*on_result)(struct task *caller, long result))
{
	while (queue) {
		const long result = take_step();

		if (result == CALL_DEFERRED)
			return progress.timeout;

		scoped_task caller = queue->request.caller;

		queue = queue->next;
		if (!queue)
			queue_end = &queue;
		progress = (struct progress){0};
		if (!caller)
			continue;
		suspend_set_result(caller, result);
		/* A thread that has been sent to the loader is in no call, and gets its result
		 * there. */
		if (result != RESTART_ALWAYS &&
		    registers_call(suspend_saved_registers(caller)).number >= 0)
			on_result(caller, result);
		suspend_end(caller, SUSPEND_FOR_REQUEST);
	}
	return -1;
}
