/* Plans that no sound planner makes, and what the writer does with them. */
#include "tests/unit/layer_test.h"
#include "writer/check.h"
#include "writer/export.h"
#include "writer/transaction.h"

struct bench {
	struct site *site;
	struct project project;
	struct plan plan;
	struct text_list strings; /* for the test to borrow */
};

static char *at(struct bench *bench, const char *path)
{
	text_list_add(&bench->strings, path_join(bench->site->path, path));
	return bench->strings.items[bench->strings.count - 1];
}

static void make_file(struct bench *bench, const char *path)
{
	scoped_walker walker = WALKER_NONE;
	struct path_at place;

	assert_int_equal(walker_make_way(&walker, at(bench, path), &place), 0);
	write_file(place.directory, place.name, "old", 3);
}

static int set_up(void **state)
{
	struct bench *bench = must_have(calloc(1, sizeof(*bench)));
	const int err = set_up_site((void **)&bench->site);
	const struct site *site = bench->site;
	static const char *const files[] = {"secret",
					    "project/file",
					    "project/.envrc",
					    "project/.git/HEAD",
					    "project/.git/objects/ab/cdef",
					    "project/dir/inner"};

	bench->project = (struct project){.site = {WRITE_PROJECT, "s", site->sandbox_path,
						   at(bench, "state"), site->project, NULL},
					  .grant = {.workspace = at(bench, "state/sandboxes/s/tmp"),
						    .risk_top = site->project,
						    .destination = at(bench, "out")},
					  .sandbox = site->sandbox};
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		make_file(bench, files[i]);
	*state = bench;
	return err | symlink("..", at(bench, "project/up"));
}

static int tear_down(void **state)
{
	scoped_free struct bench *bench = *state;

	plan_free(&bench->plan);
	globs_free(&bench->project.allowed);
	text_list_free(&bench->strings);
	return tear_down_site((void **)&bench->site);
}

static struct step *add(struct bench *bench, enum step_kind kind, const char *path)
{
	struct step *step = plan_add(&bench->plan, kind, at(bench, path));

	step->number = bench->plan.count;
	if (step_puts(step))
		step->source = (struct source){.mode = S_IFREG, .text = text_copy("new")};
	return step;
}

/* Runs the steps that have been added, and forgets them. */
static int run(struct bench *bench)
{
	bool has_saved;

	make_file(bench, "state/sandboxes/s/tmp/journal");
	text_list_add(&bench->plan.grounds, text_copy(bench->site->project));
	bench->project.problem.text[0] = '\0';

	int err = check_plan(&bench->project, &bench->plan);

	if (err == 0)
		err = transaction_prepare(&bench->project, &bench->plan);
	if (err == 0)
		err = transaction_run(&bench->project, &bench->plan, &has_saved);
	plan_free(&bench->plan);
	return err;
}

static bool exists(struct bench *bench, const char *path)
{
	return faccessat(AT_FDCWD, at(bench, path), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static void paths_stay_in_the_project(void **state)
{
	static const char *const paths[] = {"new",
					    "project/../new",
					    "project2/new",
					    "project//new",
					    "project/.cordon-kept-1/old-1",
					    "project"};

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		add(*state, STEP_PUT, paths[i]);
		assert_int_equal(run(*state), -EPERM);
	}
	add(*state, STEP_REMOVE, "secret");
	assert_int_equal(run(*state), -EPERM);
	add(*state, STEP_PUT, "project/new");
	assert_int_equal(run(*state), 0);
	add(*state, STEP_PUT, "project/up/new");
	assert_int_not_equal(run(*state), 0);
	assert_true(exists(*state, "project/new") && !exists(*state, "new"));
}

static void the_state_directory_is_no_part_of_the_project(void **state)
{
	struct bench *bench = *state;

	bench->project.site.target = bench->site->path;
	add(bench, STEP_PUT, "state/sandboxes/s/info");
	assert_int_equal(run(bench), -EPERM);
}

static void sources_lie_in_the_sandbox_or_the_project(void **state)
{
	struct step *step = add(*state, STEP_PUT, "project/new");

	text_replace(&step->source.text, NULL);
	step->source.path = text_copy(at(*state, "secret"));
	assert_int_equal(run(*state), -EPERM);
	add(*state, STEP_PUT, "project/new")->twin = text_copy(at(*state, "secret"));
	assert_int_equal(run(*state), -EPERM);
	add(*state, STEP_PUT, "project/new")->source.mode |= S_ISUID;
	assert_int_equal(run(*state), -EPERM);
}

static void risky_names_need_the_operators_word(void **state)
{
	struct bench *bench = *state;
	static const char *const paths[] = {"project/.git/hooks/pre-commit", "project/.GIT/config",
					    "project/.git/modules/x/refs/config",
					    "project/a/.vscode/tasks.json",
					    "project/.git/objects/ab/cdef"};

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		add(bench, STEP_PUT, paths[i]);
		assert_int_equal(run(bench), -EPERM);
	}
	add(bench, STEP_REMOVE, "project/.envrc");
	assert_int_equal(run(bench), -EPERM);
	add(bench, STEP_PUT_GITS, "project/.git/HEAD")->fallback = text_copy(at(bench, paths[0]));
	assert_int_equal(run(bench), -EPERM);
	globs_add(&bench->project.allowed, ".vscode");
	add(bench, STEP_PUT, paths[3]);
	assert_int_equal(run(bench), 0);
}

static void so_do_links_that_lead_out(void **state)
{
	static const char *const texts[] = {"/etc", "../secret", "dir/../.git/config"};

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		struct source *source = &add(*state, STEP_PUT, "project/link")->source;

		source->mode = S_IFLNK;
		text_replace(&source->text, text_copy(texts[i]));
		assert_int_equal(run(*state), -EPERM);
	}
}

static int move(struct bench *bench, const char *from, const char *to)
{
	add(bench, STEP_TAKE, from);

	struct step *put = add(bench, STEP_PUT, to);

	source_free(&put->source);
	put->source = (struct source){0};
	put->number = 1;
	return run(bench);
}

static void a_move_is_checked_at_both_ends(void **state)
{
	assert_int_equal(move(*state, "project/file", "project/.npmrc"), -EPERM);
	assert_int_equal(move(*state, "project/.envrc", "project/plain"), -EPERM);
	assert_int_equal(move(*state, "project/dir", "project/plain"), -EPERM);
	add(*state, STEP_TAKE, "project/file");
	assert_int_equal(run(*state), -EPERM);
	assert_int_equal(move(*state, "project/file", "project/plain"), 0);
}

static int export(struct bench *bench, const char *label)
{
	struct export_run run = EXPORT_NONE;
	const struct export_item item = {.label = label,
					 .source = {.mode = S_IFREG, .text = "new"}};
	const int err = export_write(&run, &bench->project, &item);

	export_run_free(&run);
	return err;
}

static void an_export_stays_in_its_destination(void **state)
{
	assert_int_equal(export(*state, "../new"), -EPERM);
	assert_int_equal(export(*state, "."), -EPERM);
	assert_int_equal(export(*state, ".git/config"), -EPERM);
	assert_int_equal(export(*state, "a/new"), 0);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(paths_stay_in_the_project),
		TEST(the_state_directory_is_no_part_of_the_project),
		TEST(sources_lie_in_the_sandbox_or_the_project),
		TEST(risky_names_need_the_operators_word),
		TEST(so_do_links_that_lead_out),
		TEST(a_move_is_checked_at_both_ends),
		TEST(an_export_stays_in_its_destination),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
