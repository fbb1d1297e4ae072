#include "supervisor/ptrace/request.h"

#include <string.h>

#include "base/scoped.h"
#include "supervisor/ptrace/suspend.h"
#include "supervisor/notify/call.h"
#include "supervisor/observe/tracing.h"

long errand_request(struct task *task, errand_work *work, const uint64_t arguments[4])
{
	struct sandbox *sandbox = task->sandbox;
	struct errand *errand = &task->errand;

	/* A guest that has rewritten the loader can ask while the tracer makes it run a call. */
	if (atomic_exchange(&task->has_errand, true))
		return -ENOSYS;
	*errand = (struct errand){.work = work, .notification = task->notification};
	if (arguments)
		memcpy(errand->arguments, arguments, sizeof(errand->arguments));
	task->references++;
	errand->next = sandbox->errands;
	while (!atomic_compare_exchange_weak(&sandbox->errands, &errand->next, task))
		continue;
	sandbox_ring(sandbox);
	return CALL_ERRAND;
}

/* A waiting caller is stopped at once, since the errand under way may need its process stopped. */
void errands_accept(struct sandbox *sandbox)
{
	struct task *next = atomic_exchange(&sandbox->errands, NULL);

	while (next) {
		struct task *task = next;

		next = task->errand.next;
		detain_begin(task);
		task->errand.accepted = task->detention.state == DETENTION_WANTED;

		uint64_t notification = task->errand.notification;
		bool accepted = task->errand.accepted;

		task->has_errand = accepted;
		/* With a stop pending, the kernel takes the restart as its own, and no program sees
		 * it. */
		notify_answer(sandbox, notification, accepted ? RESTART_ALWAYS : -ENOSYS);
		if (!accepted) {
			task_release(&task);
			continue;
		}
		task->errand.next = NULL;
		*(sandbox->first_accepted ? &sandbox->last_accepted->errand.next
					  : &sandbox->first_accepted) = task;
		sandbox->last_accepted = task;
	}
}

bool errands_run_one(struct sandbox *sandbox)
{
	scoped_task task = sandbox->first_accepted;

	if (!task)
		return false;
	sandbox->first_accepted = task->errand.next;
	if (detain_await(task, INT64_MAX)) {
		const long result = task->errand.work(task, task->errand.arguments);

		detain_set_result(task, result);
		if (result != RESTART_ALWAYS)
			tracing_end_call(task, result);
	}
	task->errand.accepted = false;
	task->has_errand = false;
	detain_end(task);
	return true;
}
