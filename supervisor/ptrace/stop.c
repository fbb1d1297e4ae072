#include "supervisor/ptrace/stop.h"

#define IN(state) (1U << STOP_##state)

/* A guest whose own filter refuses the sleeping call runs on although it counts as parked. */
#define IN_OWN_CODE (IN(RUNNING) | IN(PARKED) | IN(WAKING))

static const struct {
	enum stop_event event;
	unsigned from;
	enum stop_state to;
} transitions[] = {
	{ON_CALL, IN_OWN_CODE | IN(PARKING), STOP_RUNNING},
	{ON_DEFER, IN(RUNNING), STOP_DEFERRED},
	{ON_PARK_ANSWER, IN(DEFERRED), STOP_PARKING},
	{ON_REQUEST_ANSWER, IN(DEFERRED), STOP_RUNNING},
	{ON_SLEEP, IN(PARKING), STOP_PARKED},
	{ON_WAIT_OVER, IN(PARKED), STOP_WAKING},
	{ON_UNPARK, IN(PARKING) | IN(PARKED) | IN(WAKING), STOP_RUNNING},
	{ON_SUSPEND, IN(RUNNING), STOP_SUSPENDED},
	{ON_INJECT, IN(SUSPENDED), STOP_ENTERING},
	{ON_SYSCALL_STOP, IN(ENTERING), STOP_LEAVING},
	{ON_SYSCALL_STOP, IN(LEAVING), STOP_SUSPENDED},
	{ON_RESUME, IN(SUSPENDED), STOP_RUNNING},
	{ON_EXEC, IN_OWN_CODE, STOP_EXECING},
};

struct stop {
	_Atomic enum stop_state state;
	void (*accept)(struct task *task);
	struct task *next_deferred;
};

TASK_LOCAL(struct stop, stop_of, NULL);

/* Each task in this list has a reference of its own. */
static struct task *_Atomic deferred;

enum stop_state stop_state_of(const struct task *task)
{
	return stop_of(task)->state;
}

/* Two threads never compete: in each state either a worker or the tracer has the next move. */
bool stop_advance(struct task *task, enum stop_event event)
{
	enum stop_state state = stop_state_of(task);

	for (size_t i = 0; i < ARRAY_LENGTH(transitions); i++) {
		if (transitions[i].event == event && (transitions[i].from & 1U << state))
			return transitions[i].to == state ||
			       atomic_compare_exchange_strong(&stop_of(task)->state, &state,
							      transitions[i].to);
	}
	return false;
}

void stop_hand_to_tracer(struct task *task, void (*accept)(struct task *task))
{
	struct stop *stop = stop_of(task_retain(task));

	stop->accept = accept;
	stop->next_deferred = deferred;
	while (!atomic_compare_exchange_weak(&deferred, &stop->next_deferred, task))
		continue;
	tracer_wake();
}

void stop_accept_deferred(void)
{
	for (struct task *next = atomic_exchange(&deferred, NULL); next;) {
		scoped_task task = next;

		next = stop_of(task)->next_deferred;
		stop_of(task)->accept(task);
	}
}
