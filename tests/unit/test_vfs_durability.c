/* Changes that are old enough for Linux to have written them out count as if they were synced. */
#include <time.h>

#include "tests/unit/vfs_test.h"
#include "vfs/overlay/durability.h"

enum {
	HOUR = 3600
};

static void age_expectations(void)
{
	for_each_node(node)
		node->state.expected.time -= HOUR;
}

static uint64_t only_backing(void)
{
	for_each_node(node) {
		if (node->state.backing)
			return node->state.backing;
	}
	return 0;
}

static bool exists(uint64_t backing)
{
	struct statx status;

	return scratch_stat(vfs.scratch, scratch_content(backing), &status) == 0;
}

static void a_young_file_is_removed_at_once(void **state)
{
	struct rig *rig = *state;

	run_all(rig, "write new 3");

	const uint64_t backing = only_backing();

	assert_true(exists(backing));
	run_all(rig, "unlink new");
	assert_false(exists(backing));
}

static void an_old_file_stays_until_the_journal_is_synced(void **state)
{
	struct rig *rig = *state;

	durability_note_change(time(NULL) - HOUR);
	run_all(rig, "write new 3");

	const uint64_t backing = only_backing();

	run_all(rig, "unlink new");
	assert_true(exists(backing));
	assert_int_equal(vfs_sync(), 0);
	assert_false(exists(backing));
}

static void only_an_old_copy_is_synced_before_it_is_truncated(void **state)
{
	struct rig *rig = *state;

	run_all(rig, "rename other moved\ntruncate moved 2");
	assert_int_equal(vfs.journal.last_mark, 0);
	age_expectations();
	run_all(rig, "truncate moved 1");
	assert_int_not_equal(vfs.journal.last_mark, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_young_file_is_removed_at_once),
		RIG_TEST(an_old_file_stays_until_the_journal_is_synced),
		RIG_TEST(only_an_old_copy_is_synced_before_it_is_truncated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
