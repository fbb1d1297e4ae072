/* How a layer's changes are found, classified, selected and printed. */
#include "review/patch.h"
#include "review/select.h"
#include "tests/unit/layer_test.h"

/* Makes a file in the project, which the guest has then read. */
static void host_has(struct site *site, const char *label, const char *text)
{
	scoped_free char *path = path_join(site->project, label);
	struct statx status;

	write_file(site->sandbox, path, text, strlen(text));
	assert_int_equal(stat_name(site->sandbox, path, &status), 0);

	const struct baseline baseline = baseline_of(&status);

	layer_set_baseline(project_entry(site, label), &baseline);
}

/* With no text, the guest removes the file. */
static void guest_writes(struct site *site, const char *label, const char *text)
{
	struct layer_entry *entry = project_entry(site, label);

	layer_change_name(entry, text ? new_file(site, text) : NULL, entry->baseline != NULL);
}

static void compare(struct site *site, struct review *out)
{
	static struct sandbox sandbox;
	static struct problem problem;

	sandbox = (struct sandbox){.directory = site->sandbox,
				   .name = "s",
				   .path = site->sandbox_path,
				   .info.target = site->project};
	save_and_reopen(site);
	assert_int_equal(review_open(&sandbox, &problem, out), 0);
	assert_int_equal(review_collect(out), 0);
	review_classify(out);
}

static struct delta *delta_at(struct review *review, const char *label)
{
	scoped_free char *path = path_join(review->sandbox->info.target, label);

	return delta_find(review, path);
}

static void each_change_gets_its_status(void **state)
{
	struct site *site = *state;
	scoped_review review = {0};

	host_has(site, "same", "same");
	host_has(site, "changed", "old");
	host_has(site, "removed", "old");
	guest_writes(site, "same", "same");
	guest_writes(site, "changed", "new");
	guest_writes(site, "removed", NULL);
	guest_writes(site, "added", "new");
	compare(site, &review);
	assert_null(delta_at(&review, "same"));
	assert_int_equal(delta_status(delta_at(&review, "changed")), 'M');
	assert_int_equal(delta_status(delta_at(&review, "removed")), 'D');
	assert_int_equal(delta_status(delta_at(&review, "added")), 'A');
	assert_null(delta_at(&review, "changed")->conflict);
}

static void an_edit_on_both_sides_is_a_conflict(void **state)
{
	struct site *site = *state;
	scoped_free char *path = path_join(site->project, "file");
	scoped_review review = {0};

	host_has(site, "file", "old");
	guest_writes(site, "file", "new");
	write_file(site->sandbox, path, "the host's", 10);
	compare(site, &review);
	assert_string_equal(
		delta_at(&review, "file")->conflict,
		"changed on the host; the version that the sandbox began with was not kept");
}

static void what_the_host_would_run_is_risky(void **state)
{
	struct site *site = *state;
	scoped_review review = {0};

	guest_writes(site, ".envrc", "echo");
	guest_writes(site, "main.c", "int");
	compare(site, &review);
	assert_non_null(delta_at(&review, ".envrc")->risk);
	assert_null(delta_at(&review, "main.c")->risk);
}

static void paths_and_excludes_select(void **state)
{
	struct site *site = *state;
	scoped_review review = {0};
	const struct choice choice = {.paths = {(char *[]){"a.c", "a.o", NULL}, 2},
				      .excludes = {(char *[]){"*.o", NULL}, 1}};
	const struct choice mistaken = {.paths = {(char *[]){"none", NULL}, 1}};

	guest_writes(site, "a.c", "a");
	guest_writes(site, "a.o", "a");
	guest_writes(site, "b.c", "b");
	compare(site, &review);
	select_deltas(&review, &choice);
	assert_int_equal(delta_at(&review, "a.c")->fate, FATE_APPLY);
	assert_int_equal(delta_at(&review, "a.o")->fate, FATE_KEEP);
	assert_int_equal(delta_at(&review, "b.c")->fate, FATE_KEEP);
	assert_int_equal(choice_check(&mistaken, &review), -ENOENT);
}

static void a_patch_has_the_lines_that_differ(void **state)
{
	struct site *site = *state;
	scoped_review review = {0};
	scoped_free char *text = NULL;
	size_t size;
	struct output output = {.stream = must_have(open_memstream(&text, &size))};

	host_has(site, "file", "kept\nold\n");
	guest_writes(site, "file", "kept\nnew\n");
	compare(site, &review);
	assert_int_equal(patch_print(&review, delta_at(&review, "file"), false, &output), 0);
	assert_int_equal(fclose(output.stream), 0);
	assert_non_null(
		strstr(text, "--- a/file\n+++ b/file\n@@ -1,2 +1,2 @@\n kept\n-old\n+new\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LAYER_TEST(each_change_gets_its_status),
		LAYER_TEST(an_edit_on_both_sides_is_a_conflict),
		LAYER_TEST(what_the_host_would_run_is_risky),
		LAYER_TEST(paths_and_excludes_select),
		LAYER_TEST(a_patch_has_the_lines_that_differ),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
