/* An exec puts a new task in the old one's place. Whoever asks by id must not fall in between. */
#include "tests/unit/vfs_test.h"

#include "supervisor/guest/task.h"
#include "supervisor/vfs_hooks.h"

/* This process plays the guest, so that its /proc is real. */
static struct task *add_self(struct rig *rig)
{
	struct task *task =
		task_create(getpid(), getpid(), vfs_context_share(rig->caller.context), NULL);

	assert_non_null(task);
	return task;
}

/* The test is linked so that task.c takes each lock through this. */
int __real_pthread_mutex_lock(pthread_mutex_t *mutex); /* NOLINT(*-reserved-identifier,cert-dcl*) */
int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex); /* NOLINT(*-reserved-identifier,cert-dcl*) */

static struct {
	int locks_before; /* the loss comes when this reaches 0 */
	struct rig *rig;
	struct task *old;
	bool is_replaced;
	struct task *successor;
} loss;

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex) /* NOLINT(*-reserved-identifier,cert-dcl*) */
{
	if (loss.old && loss.locks_before-- == 0) {
		struct task *old = move_pointer(&loss.old);

		loss.successor = loss.is_replaced ? add_self(loss.rig) : NULL;
		task_retire(old);
	}
	return __real_pthread_mutex_lock(mutex);
}

/* Whether `ask` succeeds if the task that it has found goes before it can be held. */
static bool succeeds_after_loss(struct rig *rig, bool (*ask)(void), bool is_replaced)
{
	assert_int_equal(host_fd_adopt(open("/proc", O_PATH | O_CLOEXEC), &supervisor.proc), 0);
	loss.rig = rig;
	loss.is_replaced = is_replaced;
	loss.locks_before = 1; /* the first lock is the table's, and the second the task's hold */
	loss.old = add_self(rig);

	const bool answer = ask();

	assert_null(loss.old);
	if (loss.successor)
		task_retire(loss.successor);
	host_fd_close(&supervisor.proc);
	return answer;
}

static bool hold(void)
{
	scoped_held_task task = task_hold(getpid());

	return task != NULL;
}

static bool open_stat(void)
{
	scoped_fd fd = HOST_FD_NONE;

	return vfs_hooks(false).open_proc(getpid(), "stat", O_RDONLY, &fd) == 0;
}

static bool stat_output(void)
{
	struct statx status;

	return vfs_hooks(false).stat_descriptor(getpid(), STDOUT_FILENO, &status) == 0;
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
