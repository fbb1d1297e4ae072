/* An exec puts a new task in the old one's place. Whoever asks by id must not fall in between. */
#include "tests/unit/vfs_test.h"

#include <sched.h>

#include "supervisor/vfs_hooks.h"
#include "supervisor/guest/task.h"

/* This process plays the guest, so that its /proc is real. */
static struct task *add_self(struct sandbox *sandbox, struct rig *rig)
{
	struct task *task = task_create(sandbox, getpid(), getpid(),
					vfs_context_share(rig->caller.context), NULL);

	assert_non_null(task);
	return task;
}

/* Whether `ask` succeeds if the task that it has found goes before it can be held. */
static bool succeeds_after_loss(struct rig *rig, void *(*ask)(void *sandbox), bool is_replaced)
{
	static const struct sandbox_plan plan;
	struct sandbox sandbox = {
		.vfs = rig->caller.vfs, .plan = &plan, .tasks_lock = PTHREAD_MUTEX_INITIALIZER};
	pthread_t asker;
	void *answer;

	assert_int_equal(host_fd_adopt(open("/proc", O_PATH | O_CLOEXEC), &sandbox.proc), 0);

	struct task *old = add_self(&sandbox, rig);

	pthread_mutex_lock(&old->hold);
	assert_int_equal(pthread_create(&asker, NULL, ask, &sandbox), 0);
	while (old->references == 1)
		sched_yield();

	struct task *successor = is_replaced ? add_self(&sandbox, rig) : NULL;

	old->gone = true;
	pthread_mutex_unlock(&old->hold);
	assert_int_equal(pthread_join(asker, &answer), 0);
	task_retire(old);
	if (successor)
		task_retire(successor);
	id_map_free(&sandbox.tasks);
	host_fd_close(&sandbox.proc);
	return answer != NULL;
}

static void *hold(void *sandbox)
{
	scoped_held_task task = task_hold(sandbox, getpid());

	return task ? sandbox : NULL;
}

static void *open_stat(void *sandbox)
{
	scoped_fd fd = HOST_FD_NONE;
	int err = hooks_for(sandbox).open_proc(sandbox, getpid(), "stat", O_RDONLY, &fd);

	return err == 0 ? sandbox : NULL;
}

static void *stat_output(void *sandbox)
{
	struct statx status;
	int err = hooks_for(sandbox).stat_descriptor(sandbox, getpid(), STDOUT_FILENO, &status);

	return err == 0 ? sandbox : NULL;
}

static void an_exec_does_not_hide_a_process(void **state)
{
	assert_true(succeeds_after_loss(*state, hold, true));
	assert_true(succeeds_after_loss(*state, open_stat, true));
	assert_true(succeeds_after_loss(*state, stat_output, true));
}

static void an_exit_does(void **state)
{
	assert_false(succeeds_after_loss(*state, hold, false));
	assert_false(succeeds_after_loss(*state, open_stat, false));
	assert_false(succeeds_after_loss(*state, stat_output, false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_exec_does_not_hide_a_process),
		RIG_TEST(an_exit_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
