/* The sweep and the cap on memory. These read and set the VFS's own count of its bytes. */
#include "tests/unit/vfs_test.h"
#include "vfs/tree/tree.h"

enum {
	RACERS = 4
};

static void restart_with_tiny_cache(struct rig *rig)
{
	rig->cache_bytes = 1;
	rig_restart(rig);
}

/* A file that was opened a moment ago would be kept for that reason alone. */
static void sweep_later(struct rig *rig)
{
	for_each_node(node)
		node->use.opened_at = 0;
	run_all(rig, "sweep");
}

static void look_ups_do_not_pile_up(void **state)
{
	struct rig *rig = *state;

	restart_with_tiny_cache(rig);

	size_t before = vfs.memory;

	for (int i = 0; i < 5000; i++) {
		scoped_free char *line = text_format("stat dir/++%d", i);

		assert_int_equal(rig_run(rig, line), -ENOENT);
		assert_true(vfs.memory < 2 * before);
	}
}

static void removed_files_do_not_pile_up(void **state)
{
	struct rig *rig = *state;

	restart_with_tiny_cache(rig);

	size_t before = vfs.memory;

	for (int i = 0; i < 1000; i++) {
		scoped_free char *script = text_format(
			"mkdir %d\nwrite %d/a\nsymlink a %d/b\nunlink %d/a\nunlink %d/b\nrmdir %d",
			i, i, i, i, i, i);

		run_all(rig, script);
	}
	sweep_later(rig);
	assert_true(vfs.memory < 2 * before);
}

static void a_sweep_changes_nothing_that_shows(void **state)
{
	struct rig *rig = *state;

	run_all(rig, "rename dir empty/moved\nwrite twin 3\nunlink other\nchmod empty 0700\n"
		     "setxattr empty/moved/sub k 3\nrename .env a\nwrite ~/home/a");

	scoped_free char *before = rig_survey(rig);

	sweep_later(rig);
	assert_survey(rig, before);
}

static void a_sweep_keeps_what_is_open(void **state)
{
	struct rig *rig = *state;
	struct statx status;

	run_all(rig, "open dir/inner 0 0\nopen dir/sub 0 1\nopen gone 0102 2\nunlink gone\n"
		     "chdir empty\nrmdir ../empty");
	sweep_later(rig);
	run_all(rig, "chmod @0 0600\nstat @1/deep\nopen /proc/self/fd/%2 02 3\nchdir ..");
	assert_int_equal(vfs_stat(&rig->caller, rig_path("dir/inner"), &status), 0);
	assert_int_equal(status.stx_mode, S_IFREG | 0600);
}

static void a_change_reaches_a_hard_link_that_is_first_seen_after_a_sweep(void **state)
{
	struct rig *rig = *state;
	struct statx status;

	run_all(rig, "truncate file 3\nunlink file");
	sweep_later(rig);
	assert_int_equal(vfs_stat(&rig->caller, rig_path("twin"), &status), 0);
	assert_int_equal(status.stx_size, 3);
}

struct racer {
	struct rig *rig;
	int number;
	long failure;
};

static void *race(void *self)
{
	struct racer *racer = self;
	scoped_free char *script = text_format("write dir/%d\nrename dir/%d empty/%d",
					       racer->number, racer->number, racer->number);

	for (int i = 0; i < 500 && racer->failure == 0; i++) {
		scoped_free char *miss = text_format("stat dir/sub/++%d.%d", racer->number, i);

		rig_run(racer->rig, miss);
		racer->failure = rig_run(racer->rig, script);
	}
	return NULL;
}

static void sweeps_race_with_calls(void **state)
{
	struct rig *rig = *state;
	struct racer racers[RACERS];
	pthread_t threads[RACERS];

	restart_with_tiny_cache(rig);
	for (int i = 0; i < RACERS; i++) {
		racers[i] = (struct racer){rig, i, 0};
		assert_int_equal(pthread_create(&threads[i], NULL, race, &racers[i]), 0);
	}
	for (int i = 0; i < RACERS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < RACERS; i++)
		assert_int_equal(racers[i].failure, 0);
	rig_restart(rig);
}

static long run_with_room(struct rig *rig, const char *line, size_t room)
{
	sweep_later(rig);

	size_t ballast = VFS_MEMORY_LIMIT - vfs.memory - room;

	vfs.memory += ballast;

	long result = rig_run(rig, line);

	vfs.memory -= ballast;
	return result;
}

/* The room grows in steps below the smallest allocation, so each one fails in its turn. */
static void at_the_cap_a_change_fails_whole(void **state)
{
	static const char *const changes[] = {
		"mkdir dir/sub/a",    "write dir/b",	  "symlink +++ c",
		"link other empty/d", "rename dir moved", "setxattr other k 99",
		"unlink moved/inner", "rename c file 2",
	};
	struct rig *rig = *state;

	for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
		scoped_free char *before = rig_survey(rig);
		size_t room = 0;

		for (long err; (err = run_with_room(rig, changes[i], room)); room += 24) {
			assert_int_equal(err, -ENOMEM);
			assert_survey(rig, before);
		}
		assert_true(room > 0);
	}
	rig_restart(rig);
}

static void at_the_cap_removing_makes_room(void **state)
{
	struct rig *rig = *state;

	run_all(rig, "mkdir a\nsetxattr a k 60000\nmkdir b\nsweep");
	vfs.memory = VFS_MEMORY_LIMIT - 30000;
	run_all(rig, "sweep");
	assert_int_equal(rig_run(rig, "setxattr b k 60000"), -ENOMEM);
	run_all(rig, "rmdir a\nsetxattr b k 60000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(look_ups_do_not_pile_up),
		RIG_TEST(removed_files_do_not_pile_up),
		RIG_TEST(a_sweep_changes_nothing_that_shows),
		RIG_TEST(a_sweep_keeps_what_is_open),
		RIG_TEST(a_change_reaches_a_hard_link_that_is_first_seen_after_a_sweep),
		RIG_TEST(sweeps_race_with_calls),
		RIG_TEST(at_the_cap_a_change_fails_whole),
		RIG_TEST(at_the_cap_removing_makes_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
