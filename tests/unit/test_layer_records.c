/* The bytes of records, and those that no journal may hold. */
#include "layer/journal.h"
#include "tests/unit/layer_test.h"

#define FILE_STATE                                                                      \
	{                                                                               \
		.attr = {.mode = S_IFREG | 0644, .links = 1}, .source = SOURCE_SCRATCH, \
		.backing = 9                                                            \
	}

static const struct record samples[] = {
	{RECORD_TARGET, .target = "/project"},
	{RECORD_ANCHOR, 5, {2, "dir"}, .shows_host = true},
	{RECORD_BASELINE,
	 0,
	 {5, "a"},
	 .baseline = {S_IFREG,
		      7,
		      8,
		      {1, 2},
		      {3, 4},
		      {5, 6},
		      9,
		      {{1, 2, 3}},
		      .has_digest = true,
		      .withheld = true,
		      .altered = true}},
	{RECORD_NODE, 6, {5, "a"}, .node = {FILE_STATE, {1, 2}, 77, NULL, "xy", 2}},
	{RECORD_NODE, 7,
	 .node = {{.attr.mode = S_IFLNK, .link_delta = -2, .own_mode = true}, .link = "to"}},
	{RECORD_NAME, 6, {5, "a"}, .name = {true, true}},
};

static int decode(const struct wire_writer *bytes, size_t size, struct record *out)
{
	return record_decode(&(struct wire_reader){bytes->data, size, false}, JOURNAL_VERSION, 100,
			     out);
}

static void a_name_has_the_documented_bytes(UNUSED void **state)
{
	static const uint8_t expected[] = {5,	5, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0,   0,
					   'a', 0, 6, 0, 0, 0, 0, 0, 0, 0, 3, 0xff};
	scoped_writer bytes = {0};

	record_encode(&samples[5], 0, &bytes);
	assert_int_equal(bytes.size, sizeof(expected));
	assert_memory_equal(bytes.data, expected, sizeof(expected));
}

static void each_record_comes_back_whole_or_not_at_all(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_LENGTH(samples); i++) {
		scoped_writer bytes = {0};
		scoped_writer again = {0};
		struct record decoded;

		record_encode(&samples[i], 0, &bytes);
		for (size_t size = 0; size < bytes.size; size++)
			assert_int_equal(decode(&bytes, size, &decoded), -EBADMSG);
		assert_int_equal(decode(&bytes, bytes.size, &decoded), 0);
		assert_int_equal(decoded.id, samples[i].id);
		record_encode(&decoded, 0, &again);
		assert_int_equal(again.size, bytes.size);
		assert_memory_equal(again.data, bytes.data, bytes.size);
	}
}

static void a_mark_ends_an_expectation(UNUSED void **state)
{
	struct record record = samples[3];
	scoped_writer before = {0};
	scoped_writer after = {0};

	record.node.state.expected = (struct expectation){.offset = 50, .size = 123, .dense = true};
	record_encode(&record, 49, &before);
	record_encode(&record, 50, &after);
	assert_int_equal(decode(&before, before.size, &record), 0);
	assert_int_equal(record.node.state.expected.offset, 100);
	assert_int_equal(record.node.state.expected.size, 123);
	assert_true(record.node.state.expected.dense);
	assert_int_equal(decode(&after, after.size, &record), 0);
	assert_int_equal(record.node.state.expected.offset, 0);
}

static void impossible_records_are_refused(UNUSED void **state)
{
	static const struct record impossible[] = {
		{RECORD_NAME, 6, {5, ".."}, .name.changed = true},
		{RECORD_NAME, 6, {5, "a/b"}, .name.changed = true},
		{RECORD_NAME, 6, {5, ""}, .name.changed = true},
		{RECORD_NAME, 6, .name.changed = true},
		{RECORD_NAME, ROOT_ID, {5, "a"}, .name.changed = true},
		{RECORD_NAME, 6, {5, "a"}, .name.changed = false},
		{RECORD_ANCHOR, 5, {5, "a"}, .shows_host = true},
		{RECORD_ANCHOR, UINT64_C(1) << 48, {5, "a"}, .shows_host = true},
		{RECORD_BASELINE, 0, {5, "a"}, .baseline.mtime.tv_nsec = 1000000000},
		{RECORD_NODE, 0, .node.state = FILE_STATE},
		{RECORD_NODE, 6, .node = {FILE_STATE, .link = "to"}},
		{RECORD_NODE, 6, .node.state.attr.mode = S_IFREG},
		{RECORD_NODE, 6, .node.state.attr.mode = S_IFLNK},
		{RECORD_NODE, 6, .node.state.attr.mode = 0644},
		{RECORD_NODE, 6, {5, "a"}, .node.state.attr.mode = S_IFDIR},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(impossible); i++) {
		scoped_writer bytes = {0};
		struct record decoded;

		record_encode(&impossible[i], 0, &bytes);
		if (decode(&bytes, bytes.size, &decoded) != -EBADMSG)
			fail_msg("record %zu was taken", i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_has_the_documented_bytes),
		cmocka_unit_test(each_record_comes_back_whole_or_not_at_all),
		cmocka_unit_test(a_mark_ends_an_expectation),
		cmocka_unit_test(impossible_records_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
