/* Editing, saving and opening a layer, whole, damaged or after a power cut. */
#include "layer/recovery.h"
#include "tests/unit/layer_test.h"

static bool has_backing(struct site *site, uint64_t number)
{
	struct statx status;

	return scratch_stat(site->layer->scratch, scratch_content(number), &status) == 0;
}

static int take_any(UNUSED void *self, UNUSED const struct record *record)
{
	return 0;
}

static void append_frame(struct site *site, const struct record records[], size_t count)
{
	struct journal journal = JOURNAL_NONE;

	assert_int_equal(journal_open(&journal, site->sandbox, take_any, NULL), 0);
	for (size_t i = 0; i < count; i++)
		journal_add(&journal, &records[i]);
	assert_int_equal(journal_flush(&journal), 0);
	journal_close(&journal);
}

static int reopen(struct site *site)
{
	layer_close(&site->layer);
	return layer_open(site->sandbox, &site->layer);
}

static void edits_come_back(void **state)
{
	struct site *site = *state;
	struct layer_node *file = new_file(site, "text");

	layer_change_name(project_entry(site, "dir/a"), file, false);
	layer_change_name(project_entry(site, "b"), file, true);
	layer_change_name(project_entry(site, "gone"), NULL, true);
	layer_change_name(project_entry(site, "link"),
			  layer_add_node(site->layer, S_IFLNK | 0777, "b"), false);
	layer_set_baseline(project_entry(site, "b"),
			   &(struct baseline){.mode = S_IFREG, .size = 3});
	save_and_reopen(site);

	const struct layer_entry *entry = project_entry(site, "b");

	assert_string_equal(site->layer->target, site->project);
	assert_true(layer_directory(site->layer, site->project)->holds_changes);
	assert_true(entry->changed && entry->covers);
	assert_int_equal(entry->baseline->size, 3);
	assert_int_equal(entry->node->names, 2);
	assert_ptr_equal(project_entry(site, "dir/a")->node, entry->node);
	assert_true(project_entry(site, "gone")->changed && !project_entry(site, "gone")->node);
	assert_string_equal(project_entry(site, "link")->node->link, "b");
}

static void tidying_removes_only_what_was_forgotten(void **state)
{
	struct site *site = *state;
	struct layer_node *inside = new_file(site, "inside");
	struct layer_node *outside = new_file(site, "outside");

	layer_change_name(project_entry(site, "a"), inside, false);
	layer_change_name(layer_add_path(site->layer, "/elsewhere"), outside, false);
	layer_forget(layer_directory(site->layer, site->project));
	assert_int_equal(layer_tidy(site->layer), 0);
	assert_false(has_backing(site, inside->state.backing));
	assert_true(has_backing(site, outside->state.backing));
	save_and_reopen(site);
	assert_false(project_entry(site, "a")->changed);
}

static void a_directory_moved_out_keeps_only_the_guests_files(void **state)
{
	struct site *site = *state;

	layer_change_name(project_entry(site, "dir/new"), new_file(site, "new"), false);

	struct layer_entry *origin = project_entry(site, "dir");

	layer_change_name(origin, NULL, true);
	layer_change_name(layer_add_path(site->layer, "/moved"), origin->anchor, false);
	assert_true(layer_is_moved(origin->anchor));
	layer_forget(origin->parent);
	save_and_reopen(site);

	const struct layer_node *moved = layer_add_path(site->layer, "/moved")->node;

	assert_null(moved->origin);
	assert_false(moved->shows_host);
	assert_non_null(layer_entry(site->layer, moved, "new")->node);
}

static void damage_to_any_byte_is_refused(void **state)
{
	struct site *site = *state;
	scoped_free char *bytes = NULL;

	layer_change_name(project_entry(site, "a"), new_file(site, "a"), false);
	save_and_reopen(site);

	const size_t size = read_file(site->sandbox, JOURNAL_NAME, &bytes);

	/* Damage to the mark at the end looks like a frame that was cut short, and loses no change.
	 */
	for (size_t at = 0; at < size - JOURNAL_FRAME_HEADER_BYTES; at++) {
		const bool is_version = at >= JOURNAL_HEADER_BYTES - 4 && at < JOURNAL_HEADER_BYTES;

		bytes[at] ^= 0x10;
		write_file(site->sandbox, JOURNAL_NAME, bytes, size);
		assert_int_equal(reopen(site), is_version ? -EPROTONOSUPPORT : -EBADMSG);
		bytes[at] ^= 0x10;
	}
}

static void records_that_make_no_tree_are_refused(void **state)
{
	static const struct record start[] = {
		{RECORD_TARGET, .target = ""},
		{RECORD_ANCHOR, 2, {ROOT_ID, "host"}, .shows_host = true},
		{RECORD_NODE, 3, .node.state = {.attr.mode = S_IFDIR, .source = SOURCE_SCRATCH}},
		{RECORD_NAME, 3, {2, "own"}, .name.changed = true},
		{RECORD_NODE, 4, .node.state = {.attr.mode = S_IFIFO, .source = SOURCE_SCRATCH}},
	};
	static const struct record wrong[] = {
		{RECORD_NAME, 3, {3, "loop"}, .name.changed = true},
		{RECORD_NAME, 9, {2, "unknown"}, .name.changed = true},
		{RECORD_NAME, 4, {2, "unlinked"}, .name.changed = true},
		{RECORD_NAME, 0, {4, "in a file"}, .name.changed = true},
		{RECORD_ANCHOR, 9, {ROOT_ID, "host"}, .shows_host = true},
		{RECORD_ANCHOR, 9, {3, "in an own directory"}, .shows_host = true},
		{RECORD_ANCHOR, 4, {2, "id taken"}, .shows_host = true},
		{RECORD_NODE, 3, .node.state = {.attr.mode = S_IFIFO, .source = SOURCE_SCRATCH}},
		{RECORD_NODE, 2, .node.state = {.attr.mode = S_IFDIR, .source = SOURCE_SCRATCH}},
	};
	struct site *site = *state;

	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
		unlinkat(site->sandbox.raw, JOURNAL_NAME, 0);
		append_frame(site, start, ARRAY_LENGTH(start));
		assert_int_equal(reopen(site), 0);
		append_frame(site, &wrong[i], 1);
		assert_int_equal(reopen(site), -EBADMSG);
	}
}

/* Records a file in `/` that should have `size` bytes, or of which nothing is expected if that is
 * 0. */
static void record_file(struct site *site, const char *name, uint64_t id, uint64_t size)
{
	const struct node_state file = {
		.attr = {.mode = S_IFREG, .links = 1, .ctime = file_time_now()},
		.source = SOURCE_SCRATCH,
		.backing = id + 1,
		.expected = {.offset = size ? UINT64_MAX : 0, .size = size},
	};
	const struct record records[] = {
		{RECORD_NODE, id, .node.state = file},
		{RECORD_NAME, id, {ROOT_ID, name}, .name.changed = true},
	};

	append_frame(site, records, ARRAY_LENGTH(records));
}

static bool root_has(struct site *site, const char *name)
{
	const struct layer_entry *entry = layer_entry(site->layer, site->layer->root, name);

	return entry && entry->node;
}

static void a_power_cut_ends_the_journal_before_lost_data(void **state)
{
	struct site *site = *state;

	save_and_reopen(site);
	record_file(site, "whole", 10, 4);
	record_file(site, "never written", 20, 0);
	record_file(site, "short", 30, 4);
	record_file(site, "later", 40, 4);
	write_file(site->sandbox, "data/f11", "1234", 4);
	write_file(site->sandbox, "data/f31", "12", 2);
	write_file(site->sandbox, "data/f41", "1234", 4);
	assert_int_equal(reopen(site), 0);
	assert_false(site->layer->is_recovered);
	assert_true(root_has(site, "later"));

	write_file(site->sandbox, "info.mount", "another", 7);
	assert_int_equal(recovery_interruption(site->sandbox), INTERRUPTION_POSSIBLE);
	assert_int_equal(reopen(site), 0);
	assert_true(site->layer->is_recovered);
	assert_true(root_has(site, "whole"));
	assert_false(root_has(site, "never written") || root_has(site, "short") ||
		     root_has(site, "later"));
	save_and_reopen(site);
	assert_false(site->layer->is_recovered);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LAYER_TEST(edits_come_back),
		LAYER_TEST(tidying_removes_only_what_was_forgotten),
		LAYER_TEST(a_directory_moved_out_keeps_only_the_guests_files),
		LAYER_TEST(damage_to_any_byte_is_refused),
		LAYER_TEST(records_that_make_no_tree_are_refused),
		LAYER_TEST(a_power_cut_ends_the_journal_before_lost_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
