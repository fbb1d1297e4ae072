/* The rules that judge a path, and the file that holds an apply's plan. */
#include "review/ignore.h"
#include "review/risk.h"
#include "tests/unit/layer_test.h"
#include "writer/attributes.h"
#include "writer/plan_file.h"

static void risky_names_count_only_below_the_top(UNUSED void **state)
{
	assert_non_null(risk_of_path("/p", "/p/.github/workflows/ci.yml", false, false));
	assert_non_null(risk_of_path("/p", "/p/sub/.ENVRC", false, false));
	assert_null(risk_of_path("/p", "/p/src/envrc.c", false, false));
	assert_non_null(risk_of_path("/p", "/p/.vscode/tasks.json", false, false));
	assert_null(risk_of_path("/.envrc/p", "/.envrc/p/main.c", false, false));
}

static void a_git_directory_has_roles(UNUSED void **state)
{
	assert_int_equal(role_in_repository("HEAD", false), ROLE_HEAD);
	assert_int_equal(role_in_repository("index", false), ROLE_INDEX);
	assert_int_equal(role_in_repository("refs/heads/main", false), ROLE_REF);
	assert_int_equal(role_in_repository("config", false), ROLE_OTHER);
	assert_int_equal(role_in_repository("hooks/pre-commit", false), ROLE_OTHER);
}

static void only_a_mode_that_the_umask_narrowed_is_widened(UNUSED void **state)
{
	const mode_t usual = umask(022);

	assert_int_equal(attributes_mode_under_acl(0644), 0666);
	assert_int_equal(attributes_mode_under_acl(0755), 0777);
	assert_int_equal(attributes_mode_under_acl(0640), 0640);
	umask(077);
	assert_int_equal(attributes_mode_under_acl(0600), 0600);
	umask(usual);
}

static bool is_ignored(const struct ignore *rules, const char *name, bool is_directory)
{
	scoped_free char *path = path_join(rules->directory, name);

	return ignore_matches(rules, path, is_directory);
}

static void an_inner_ignore_file_undoes_an_outer_rule(void **state)
{
	static const char outer_text[] = "# a.c\n*.o  \r\nbuild/\n";
	struct site *site = *state;
	scoped_walker walker = WALKER_NONE;
	scoped_free char *outer_path = path_join(site->path, ".gitignore");
	scoped_free char *inner_path = path_join(site->project, ".gitignore");

	write_file(site->sandbox, outer_path, outer_text, strlen(outer_text));
	write_file(site->sandbox, inner_path, "!kept.o\n", 8);

	scoped_ignore outer = ignore_enter(NULL, &walker, site->path, true);
	scoped_ignore inner = ignore_enter(&outer, &walker, site->project, true);

	assert_true(is_ignored(&outer, "kept.o", false));
	assert_false(is_ignored(&inner, "kept.o", false));
	assert_true(is_ignored(&inner, "other.o", false));
	assert_true(is_ignored(&inner, "build", true));
	assert_false(is_ignored(&inner, "build", false));
	assert_false(is_ignored(&inner, "a.c", false));
}

static void store_sample_plan(struct site *site)
{
	struct step step = {.kind = STEP_PUT,
			    .number = 7,
			    .expected.size = 3,
			    .path = "/p/file",
			    .fallback = "/p/else"};
	const struct plan plan = {.stages = {(char *[]){"/p/stage", NULL}, 1},
				  .grounds = {(char *[]){"/p", NULL}, 1},
				  .saved = "/saved",
				  .items = &step,
				  .count = 1};

	assert_int_equal(plan_store(&plan, site->sandbox), 0);
}

static void a_plan_comes_back_in_the_phase_that_it_reached(void **state)
{
	struct site *site = *state;
	scoped_plan first = {0};
	scoped_plan second = {0};
	enum phase phase;

	assert_int_equal(plan_load(site->sandbox, &first, &phase), -ENOENT);
	store_sample_plan(site);
	assert_int_equal(plan_load(site->sandbox, &first, &phase), 0);
	assert_int_equal(plan_enter(site->sandbox, &phase, PHASE_REMOVING), 0);
	assert_int_equal(plan_load(site->sandbox, &second, &phase), 0);
	assert_int_equal(phase, PHASE_REMOVING);
	assert_int_equal(second.count, 1);
	assert_int_equal(second.items[0].expected.size, 3);
	assert_string_equal(second.items[0].path, "/p/file");
	assert_string_equal(second.items[0].fallback, "/p/else");
}

static void a_damaged_plan_is_refused(void **state)
{
	struct site *site = *state;
	scoped_free char *bytes = NULL;

	store_sample_plan(site);

	const size_t size = read_file(site->sandbox, "staging", &bytes);

	for (size_t at = 0; at < size; at++) {
		scoped_plan plan = {0};
		enum phase phase;

		bytes[at] ^= 0x10;
		write_file(site->sandbox, "staging", bytes, size);

		const int err = plan_load(site->sandbox, &plan, &phase);

		assert_true(err == -EBADMSG || err == -EPROTONOSUPPORT);
		bytes[at] ^= 0x10;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(risky_names_count_only_below_the_top),
		cmocka_unit_test(a_git_directory_has_roles),
		cmocka_unit_test(only_a_mode_that_the_umask_narrowed_is_widened),
		LAYER_TEST(an_inner_ignore_file_undoes_an_outer_rule),
		LAYER_TEST(a_plan_comes_back_in_the_phase_that_it_reached),
		LAYER_TEST(a_damaged_plan_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
