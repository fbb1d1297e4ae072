/*
 * The scratch format. An input that starts like a journal is the whole file. Any other is records,
 * and gets a header and a true checksum. A layer that is refused must be left as it was, and what
 * is salvaged of it must open. One that is accepted must bear being read, changed and compacted.
 */
#include "layer/journal.h"
#include "layer/layer.h"
#include "layer/salvage.h"
#include "layer/save.h"
#include "tests/fuzz/target.h"

#define MAGIC "cordon-layer"

static const char exercise[] = "write a 1\nwrite file 1\nlink twin b\nrename dir empty/moved\n"
			       "rename a dir/sub/a\nmkdir dir/c\nrename dir/c c 2\nunlink other\n"
			       "setxattr a k 3\nchmod dir 0700\nrmdir c\nchdir empty/moved/sub\n"
			       "chdir ../..\ncompact\n";

static int take_no_record(void *self, const struct record *record)
{
	(void)self;
	(void)record;
	return -EBADMSG;
}

static void write_records(struct rig *rig, const uint8_t *data, size_t size)
{
	struct journal journal = {.file = HOST_FD_NONE};
	const char *root_name = strrchr(rig->root, '/') + 1;

	REQUIRE(journal_open(&journal, rig->scratch, take_no_record, NULL) == 0);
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

static void salvage(struct rig *rig)
{
	scoped_layer remains = NULL;
	scoped_layer stored = NULL;
	struct losses losses = {0};

	if (layer_salvage(rig->scratch, &remains, &losses) == 0 &&
	    layer_save(remains, rig->scratch) == 0)
		REQUIRE(layer_open(rig->scratch, &stored) == 0);
	losses_free(&losses);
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
		REQUIRE(err == -EBADMSG || err == -EPROTONOSUPPORT);
		REQUIRE(rig_read_journal(rig, &after) == length);
		REQUIRE(memcmp(before, after, length) == 0);
		salvage(rig);
	}
	rig_empty_scratch(rig);
	return 0;
}

/* A guess, which is enough here: the end of one record, and then a small type. */
static size_t next_record(const uint8_t *data, size_t size, size_t from)
{
	while (from < size && !(from > 0 && data[from - 1] == RECORD_END && data[from] < 16))
		from++;
	return from < size ? from : size;
}

/* Damage to the tree's shape comes from records that are missing, repeated or out of order. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	size_t start = next_record(data, size, (size_t)rand_r(&seed) % (size + 1));
	size_t length = next_record(data, size, start + 1) - start;
	size_t to = next_record(data, size, (size_t)rand_r(&seed) % (size + 1));
	int choice = rand_r(&seed) % 8;
	scoped_writer record = {0};

	if (length < 2 || size + length > max_size || choice > 4)
		return LLVMFuzzerMutate(data, size, max_size);
	if (choice == 0) {
		memmove(data + start, data + start + length, size - start - length);
		return size - length;
	}
	if (choice == 1) {
		wire_put_raw(&record, data + start, length);
		memmove(data + to + length, data + to, size - to);
		memcpy(data + to, record.data, length);
		return size + length;
	}
	/* Each record starts with an id, and a name ends with one, its flags and RECORD_END. */
	data[choice == 2 && length > 10 ? start + length - 10 : start + 1] =
		data[to + 1 < size ? to + 1 : start + 1];
	return size;
}
