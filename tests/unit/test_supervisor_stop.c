/* The state machine that says why a task is stopped: every event is tried in every state. */
#include "tests/unit/vfs_test.h"

#include "supervisor/ptrace/stop.h"

enum {
	END = STOP_EVENTS,
	REFUSED = STOP_STATES,
};

/* The events that lead a new task to each state. */
static const int routes[STOP_STATES][5] = {
	[STOP_RUNNING] = {END},
	[STOP_DEFERRED] = {ON_DEFER, END},
	[STOP_PARKING] = {ON_DEFER, ON_PARK_ANSWER, END},
	[STOP_PARKED] = {ON_DEFER, ON_PARK_ANSWER, ON_SLEEP, END},
	[STOP_WAKING] = {ON_DEFER, ON_PARK_ANSWER, ON_SLEEP, ON_WAIT_OVER, END},
	[STOP_SUSPENDED] = {ON_SUSPEND, END},
	[STOP_ENTERING] = {ON_SUSPEND, ON_INJECT, END},
	[STOP_LEAVING] = {ON_SUSPEND, ON_INJECT, ON_SYSCALL_STOP, END},
	[STOP_EXECING] = {ON_EXEC, END},
};

/* Any pair that is not here must be refused. So nothing leads out of an exec, for example. */
static const struct {
	enum stop_state from;
	enum stop_event event;
	enum stop_state to;
} allowed[] = {
	{STOP_RUNNING, ON_CALL, STOP_RUNNING},
	{STOP_RUNNING, ON_DEFER, STOP_DEFERRED},
	{STOP_RUNNING, ON_SUSPEND, STOP_SUSPENDED},
	{STOP_RUNNING, ON_EXEC, STOP_EXECING},
	{STOP_DEFERRED, ON_PARK_ANSWER, STOP_PARKING},
	{STOP_DEFERRED, ON_REQUEST_ANSWER, STOP_RUNNING},
	{STOP_PARKING, ON_CALL, STOP_RUNNING},
	{STOP_PARKING, ON_SLEEP, STOP_PARKED},
	{STOP_PARKING, ON_UNPARK, STOP_RUNNING},
	{STOP_PARKED, ON_CALL, STOP_RUNNING},
	{STOP_PARKED, ON_WAIT_OVER, STOP_WAKING},
	{STOP_PARKED, ON_UNPARK, STOP_RUNNING},
	{STOP_PARKED, ON_EXEC, STOP_EXECING},
	{STOP_WAKING, ON_CALL, STOP_RUNNING},
	{STOP_WAKING, ON_UNPARK, STOP_RUNNING},
	{STOP_WAKING, ON_EXEC, STOP_EXECING},
	{STOP_SUSPENDED, ON_INJECT, STOP_ENTERING},
	{STOP_SUSPENDED, ON_RESUME, STOP_RUNNING},
	{STOP_ENTERING, ON_SYSCALL_STOP, STOP_LEAVING},
	{STOP_LEAVING, ON_SYSCALL_STOP, STOP_SUSPENDED},
};

/* Nothing here passes the id to the kernel. */
static struct task *task_in(struct rig *rig, pid_t tid, int state)
{
	supervisor.wakeup = HOST_FD_NONE;

	struct task *task = task_create(tid, tid, vfs_context_share(rig->caller.context), NULL);

	assert_non_null(task);
	for (const int *event = routes[state]; *event != END; event++)
		assert_true(stop_advance(task, *event));
	assert_int_equal(stop_state_of(task), state);
	return task;
}

static int expected_after(enum stop_state state, enum stop_event event)
{
	for (size_t i = 0; i < ARRAY_LENGTH(allowed); i++) {
		if (allowed[i].from == state && allowed[i].event == event)
			return allowed[i].to;
	}
	return REFUSED;
}

static void only_the_listed_transitions_are_made(void **state)
{
	for (int from = 0; from < STOP_STATES; from++) {
		for (int event = 0; event < STOP_EVENTS; event++) {
			struct task *task = task_in(*state, 1, from);
			const int expected = expected_after(from, event);

			assert_int_equal(stop_advance(task, event), expected != REFUSED);
			assert_int_equal(stop_state_of(task),
					 expected == REFUSED ? from : expected);
			task_retire(task);
		}
	}
}

static int accepted_ids;

static void accept_task(struct task *task)
{
	assert_true(stop_advance(task, ON_REQUEST_ANSWER));
	accepted_ids += task->tid;
}

static void the_tracer_gets_each_deferred_task_once_even_if_it_has_gone(void **state)
{
	struct task *living = task_in(*state, 1, STOP_DEFERRED);
	struct task *killed = task_in(*state, 10, STOP_DEFERRED);

	stop_hand_to_tracer(living, accept_task);
	stop_hand_to_tracer(killed, accept_task);
	task_retire(killed);
	stop_accept_deferred();
	stop_accept_deferred();
	assert_int_equal(accepted_ids, 1 + 10);
	assert_int_equal(stop_state_of(living), STOP_RUNNING);
	task_retire(living);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(only_the_listed_transitions_are_made),
		RIG_TEST(the_tracer_gets_each_deferred_task_once_even_if_it_has_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
