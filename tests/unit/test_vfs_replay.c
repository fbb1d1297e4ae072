/* What comes back from a journal that was cut short, damaged, compacted or could not grow. */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "layer/layer.h"
#include "layer/prepare.h"
#include "tests/unit/vfs_test.h"

/* None removes or rewrites a backing file, so each earlier state can still be shown. */
static const char *const changes[] = {
	"mkdir a",	    "write a/new 3", "rename dir a/moved",	"symlink new a/link",
	"link a/new b",	    "unlink other",  "chmod ~/shown/file 0600", "setxattr a k 5",
	"rename a empty 2", "rmdir a",	     "mknod a 010644",		"unlink empty/moved/inner",
};

static void make_changes(struct rig *rig)
{
	for (size_t i = 0; i < ARRAY_LENGTH(changes); i++)
		run_all(rig, changes[i]);
}

static void a_cut_at_any_length_loses_only_the_last_change(void **state)
{
	struct rig *rig = *state;
	scoped_list surveys = {0};
	scoped_free char *journal = NULL;
	size_t ends[ARRAY_LENGTH(changes) + 1];
	size_t done = 0;

	for (;; done++) {
		ends[done] = journal_size(rig);
		text_list_add(&surveys, rig_survey(rig));
		if (done == ARRAY_LENGTH(changes))
			break;
		run_all(rig, changes[done]);
	}
	rig_stop(rig);
	/* Longest first, because a start removes the backing files that nothing names. */
	for (size_t length = rig_read_journal(rig, &journal), whole = 0; length >= ends[0];
	     length--) {
		done -= length < ends[done];
		rig_write_journal(rig, journal, length);
		assert_int_equal(rig_start(rig), 0);
		assert_in_range(journal_size(rig), ends[done], length);
		if (journal_size(rig) != whole) {
			whole = journal_size(rig);
			assert_survey(rig, surveys.items[done]);
		}
		rig_stop(rig);
	}
	assert_int_equal(done, 0);
}

static void a_layer_goes_on_after_a_cut(void **state)
{
	struct rig *rig = *state;
	scoped_free char *journal = NULL;

	run_all(rig, "mkdir kept\nmkdir +++");
	rig_stop(rig);

	size_t size = rig_read_journal(rig, &journal);

	rig_write_journal(rig, journal, size - 1);
	assert_int_equal(rig_start(rig), 0);
	assert_int_equal(rig_run(rig, "stat +++"), -ENOENT);
	run_all(rig, "mkdir kept/a");
	rig_restart(rig);
	run_all(rig, "stat kept/a");
}

/* After a power cut, a file can be longer than what reached the disk. */
static void zeros_at_the_end_are_a_cut(void **state)
{
	struct rig *rig = *state;
	scoped_free char *journal = NULL;

	run_all(rig, "mkdir kept");

	size_t kept = journal_size(rig);

	run_all(rig, "mkdir lost");
	rig_stop(rig);
	for (size_t size = rig_read_journal(rig, &journal), at = size; at > kept;) {
		journal[--at] = 0;
		rig_write_journal(rig, journal, size);
		assert_int_equal(rig_start(rig), 0);
		run_all(rig, "stat kept");
		assert_int_equal(rig_run(rig, "stat lost"), -ENOENT);
		rig_stop(rig);
	}
}

static void damage_to_any_byte_is_refused_and_left_alone(void **state)
{
	struct rig *rig = *state;
	scoped_free char *journal = NULL;

	run_all(rig, "write a 1\nrename dir b");

	scoped_free char *survey = rig_survey(rig);

	rig_stop(rig);

	size_t size = rig_read_journal(rig, &journal);

	for (size_t at = 0; at < size; at++) {
		scoped_free char *after = NULL;

		journal[at] ^= 0x10;
		rig_write_journal(rig, journal, size);

		int err = rig_start(rig);

		assert_true(err == -EBADMSG || err == -EPROTONOSUPPORT);
		assert_int_equal(rig_read_journal(rig, &after), size);
		assert_memory_equal(after, journal, size);
		journal[at] ^= 0x10;
	}
	rig_write_journal(rig, journal, size);
	assert_int_equal(rig_start(rig), 0);
	assert_survey(rig, survey);
}

static void a_layer_of_another_project_is_refused(void **state)
{
	struct rig *rig = *state;
	scoped_free char *before = NULL;
	scoped_free char *after = NULL;
	scoped_layer layer = NULL;

	run_all(rig, "mkdir cut");
	rig_stop(rig);

	/* A refused layer must stay as it is, even if its last frame is partial. */
	const size_t size = rig_read_journal(rig, &before) - 1;

	rig_write_journal(rig, before, size);
	assert_int_equal(layer_open(rig->scratch, &layer), 0);
	assert_int_equal(layer_prepare_run(layer, rig->scratch, rig->parts[1].path), -EXDEV);
	assert_int_equal(rig_read_journal(rig, &after), size);
}

static int count_scratch_files(struct rig *rig)
{
	DIR *data = must_have(fdopendir(openat(rig->scratch.raw, "data", O_RDONLY)));
	int count = 0;

	for (struct dirent *entry; (entry = readdir(data));)
		count += entry->d_name[0] != '.';
	closedir(data);
	return count;
}

static void a_killed_run_keeps_its_changes_and_nothing_else(void **state)
{
	struct rig *rig = *state;
	int status;

	rig_stop(rig);

	pid_t child = fork();

	if (child == 0) {
		if (rig_start(rig) == 0)
			rig_run(rig, text_format("write kept\nopen gone 0102 0\nunlink gone\n"
						 "open dir 0 1\nopen fifo 04002 2\nopen . %#o 3",
						 O_TMPFILE | O_RDWR));
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(count_scratch_files(rig), 5);
	assert_int_equal(rig_start(rig), 0);
	assert_int_equal(count_scratch_files(rig), 1);
	run_all(rig, "open kept");
	assert_int_equal(rig_run(rig, "stat gone"), -ENOENT);
}

static void a_bloated_journal_is_compacted(void **state)
{
	struct rig *rig = *state;

	make_changes(rig);
	for (int i = 0; i < 10; i++)
		run_all(rig, "setxattr b k 60000");
	run_all(rig, "compact");
	assert_in_range(journal_size(rig), 60000, 70000);
	run_all(rig, "rename b empty/after");
	rig_restart(rig);
	run_all(rig, "stat empty/after\nstat empty/moved/sub/deep");
}

static long run_with_file_limit(struct rig *rig, const char *line, rlim_t most)
{
	struct rlimit usual;

	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){most, usual.rlim_max});

	long result = rig_run(rig, line);

	setrlimit(RLIMIT_FSIZE, &usual);
	return result;
}

static void a_change_that_cannot_be_recorded_does_not_happen(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
		scoped_free char *before = rig_survey(rig);
		size_t room = 0;

		for (long err;
		     (err = run_with_file_limit(rig, changes[i], journal_size(rig) + room));
		     room += 97) {
			assert_true(err == -ENOSPC || err == -EFBIG);
			assert_survey(rig, before);
		}
		assert_true(room > 0);
	}
	rig_restart(rig);
}

static void a_failed_compaction_leaves_the_old_journal(void **state)
{
	struct rig *rig = *state;

	make_changes(rig);
	run_all(rig, "sweep");

	size_t size = journal_size(rig);

	run_with_file_limit(rig, "compact", 100);
	assert_int_equal(journal_size(rig), size);
	assert_int_equal(faccessat(rig->scratch.raw, "journal.new", F_OK, 0), -1);
	run_all(rig, "mkdir after");
	rig_restart(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_cut_at_any_length_loses_only_the_last_change),
		RIG_TEST(a_layer_goes_on_after_a_cut),
		RIG_TEST(zeros_at_the_end_are_a_cut),
		RIG_TEST(damage_to_any_byte_is_refused_and_left_alone),
		RIG_TEST(a_layer_of_another_project_is_refused),
		RIG_TEST(a_killed_run_keeps_its_changes_and_nothing_else),
		RIG_TEST(a_bloated_journal_is_compacted),
		RIG_TEST(a_change_that_cannot_be_recorded_does_not_happen),
		RIG_TEST(a_failed_compaction_leaves_the_old_journal),
	};

	signal(SIGXFSZ, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
