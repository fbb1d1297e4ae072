/*
 * The scratch format. An input that starts like a journal is the whole file. Any other is records,
 * and gets a header and a true checksum. A layer that is refused must be left as it was; one that
 * is accepted must bear being read, changed and compacted.
 */
#include "vfs/journal.h"
#include "tests/fuzz/target.h"

#define MAGIC "cordon-layer"

static const char exercise[] = "write a 1\nwrite file 1\nlink twin b\nrename dir empty/moved\n"
			       "rename a dir/sub/a\nmkdir dir/c\nrename dir/c c 2\nunlink other\n"
			       "setxattr a k 3\nchmod dir 0700\nrmdir c\nchdir empty/moved/sub\n"
			       "chdir ../..\ncompact\n";

static int take_no_frame(void *self, struct wire_reader *frame)
{
	(void)self;
	(void)frame;
	return -EBADMSG;
}

static void write_records(struct rig *rig, const uint8_t *data, size_t size)
{
	struct journal journal = {.file = HOST_FD_NONE};
	const char *root_name = strrchr(rig->root, '/') + 1;

	REQUIRE(journal_open(&journal, rig->scratch, take_no_frame, NULL) == 0);
	wire_put_raw(&journal.pending, data, size);
	/* Records name the rig's directory, which differs in every run. */
	for (size_t at = 0; at + strlen(RIG_NAME) <= size; at++) {
		if (data[at] == RIG_NAME[0] && memcmp(data + at, RIG_NAME, strlen(RIG_NAME)) == 0)
			mempcpy(journal.pending.data + at, root_name, strlen(RIG_NAME));
	}
	REQUIRE(journal_flush(&journal) == 0);
	journal_close(&journal);
}

static void use(struct rig *rig)
{
	free(rig_survey(rig));
	rig_run(rig, exercise);
	rig_stop(rig);
	if (rig_start(rig) == 0)
		rig_stop(rig);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rig *rig = fuzz_rig();
	scoped_free char *before = NULL;
	scoped_free char *after = NULL;

	if (size >= strlen(MAGIC) && memcmp(data, MAGIC, strlen(MAGIC)) == 0)
		rig_write_journal(rig, data, size);
	else
		write_records(rig, data, size);

	size_t length = rig_read_journal(rig, &before);
	int err = rig_start(rig);

	if (err == 0) {
		use(rig);
	} else {
		REQUIRE(err == -EBADMSG || err == -EPROTONOSUPPORT || err == -EXDEV);
		REQUIRE(rig_read_journal(rig, &after) == length);
		REQUIRE(memcmp(before, after, length) == 0);
	}
	rig_empty_scratch(rig);
	return 0;
}
