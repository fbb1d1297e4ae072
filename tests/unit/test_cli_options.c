#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "cli/options.h"
#include "policy/policy.h"

#define WORDS(...) ((char *[]){"run", __VA_ARGS__, NULL})

static char **parse(char **words, struct policy *policy)
{
	struct problem problem = {0};
	struct arguments arguments = {0};

	assert_int_equal(options_parse(words, policy_settings, policy, &arguments, &problem), 0);
	return arguments.operands;
}

static void assert_refused(char **words, const char *expected)
{
	scoped_policy policy = {0};
	struct problem problem = {0};
	struct arguments arguments = {0};

	assert_true(options_parse(words, policy_settings, &policy, &arguments, &problem) < 0);
	if (!strstr(problem.text, expected))
		fail_msg("'%s' lacks '%s'", problem.text, expected);
}

static void reads_every_form(void **state)
{
	(void)state;
	scoped_policy policy = {0};
	char **words = WORDS("-qCfirst", "--target=dir", "-e", "A=1", "--env=B=2", "--rm",
			     "--timeout", "2m", "--", "--command");

	assert_string_equal(*parse(words, &policy), "--command");
	assert_true(policy.quiet && policy.remove && !policy.read_only);
	assert_string_equal(policy.target, "dir");
	assert_int_equal(policy.variables.count, 2);
	assert_string_equal(policy.variables.items[1], "B=2");
	assert_int_equal(policy.timeout, 120000);
}

static void leaves_the_commands_options_alone(void **state)
{
	(void)state;
	scoped_policy policy = {0};
	char **words = WORDS("make", "--rm");

	assert_ptr_equal(parse(words, &policy), words + 1);
	assert_false(policy.remove);
}

static void suggests_the_near_miss(void **state)
{
	(void)state;
	assert_refused(WORDS("--timout", "1"), "did you mean --timeout?");
	assert_refused(WORDS("--readonly"), "did you mean --read-only?");
	assert_refused(WORDS("--allow-r"), "did you mean --allow-read?");
	assert_refused(WORDS("--mr"), "did you mean --rm?");
	assert_refused(WORDS("-env", "A"), "did you mean --env?");
	assert_refused(WORDS("--frobnicate"), "see 'cordon run --help'");
}

static void refuses_wrong_values(void **state)
{
	(void)state;
	assert_refused(WORDS("--rm=yes"), "takes no value");
	assert_refused(WORDS("--target"), "needs a value");
	assert_refused(WORDS("--allow-read", "--", "ls"), "needs a value");
	assert_refused(WORDS("-C", ""), "empty value");
	assert_refused(WORDS("-e", "=1"), "names no variable");
	assert_refused(WORDS("--timeout", "0"), "above zero");
}

static void finds_the_report_after_a_mistake(void **state)
{
	(void)state;
	scoped_policy policy = {0};
	struct problem problem = {0};
	struct arguments arguments = {0};

	assert_true(options_parse(WORDS("--timout", "5", "--report", "r", "--", "ls", "--log", "x"),
				  policy_settings, &policy, &arguments, &problem) < 0);
	assert_string_equal(policy.report, "r");
	assert_null(policy.log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_every_form),
		cmocka_unit_test(leaves_the_commands_options_alone),
		cmocka_unit_test(suggests_the_near_miss),
		cmocka_unit_test(refuses_wrong_values),
		cmocka_unit_test(finds_the_report_after_a_mistake),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
