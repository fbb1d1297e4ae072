/* The check is compiled in here, whatever the build. */
#ifndef CORDON_SANITIZED
#define CORDON_SANITIZED
#endif

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/lock.h"

static struct lock changes = LOCK_INIT(LOCK_VFS_CHANGES);
static struct lock directories[] = {LOCK_INIT(LOCK_DIRECTORY), LOCK_INIT(LOCK_DIRECTORY)};
static struct lock nodes[] = {LOCK_INIT(LOCK_NODE), LOCK_INIT(LOCK_NODE)};
static struct shared_lock sessions = SHARED_LOCK_INIT(LOCK_VFS_SESSIONS);

static bool aborts(void (*steps)(void))
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){0});
		close(STDERR_FILENO);
		steps();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
	return status != 0;
}

static void go_down(void)
{
	shared_lock_take(&sessions);
	scoped_lock(&changes);
	scoped_lock(&directories[0]);
	scoped_lock(&directories[1]);
	scoped_lock(&nodes[1]);
}

static void release_then_go_up(void)
{
	lock_take(&directories[0]);
	lock_take(&nodes[0]);
	lock_release(&directories[0]);
	lock_release(&nodes[0]);
	lock_take(&changes);
}

static void try_upwards(void)
{
	lock_take(&nodes[0]);
	if (!lock_try(&changes))
		abort();
}

static void the_stated_order_passes(UNUSED void **state)
{
	assert_false(aborts(go_down));
	assert_false(aborts(release_then_go_up));
	assert_false(aborts(try_upwards));
}

static void go_up(void)
{
	lock_take(&nodes[0]);
	lock_take(&changes);
}

static void take_two_nodes(void)
{
	lock_take(&nodes[0]);
	lock_take(&nodes[1]);
}

static void take_directories_backwards(void)
{
	lock_take(&directories[1]);
	lock_take(&directories[0]);
}

static void nest_sessions(void)
{
	shared_lock_take(&sessions);
	shared_lock_take(&sessions);
}

static void take_one_without_a_rank(void)
{
	lock_take(&(struct lock){0});
}

static void each_breach_aborts(UNUSED void **state)
{
	assert_true(aborts(go_up));
	assert_true(aborts(take_two_nodes));
	assert_true(aborts(take_directories_backwards));
	assert_true(aborts(nest_sessions));
	assert_true(aborts(take_one_without_a_rank));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_stated_order_passes),
		cmocka_unit_test(each_breach_aborts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
