#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/environment.h"

static char *const host[] = {"PATH=/a",	     "TERM=xterm",     "LC_TIME=C",  "LC_TOKEN=secret",
			     "TOKEN=secret", "TERMINAL=other", "HOME=/host", NULL};

static void passes_only_the_listed(void **state)
{
	(void)state;
	const struct policy policy = {0};
	scoped_list built = {0};

	environment_build(&policy, host, "/inside", "ann", &built);
	assert_int_equal(built.count, 5);
	assert_string_equal(environment_get(built.items, "PATH"), "/a");
	assert_string_equal(environment_get(built.items, "HOME"), "/inside");
	assert_string_equal(environment_get(built.items, "USER"), "ann");
	assert_string_equal(environment_get(built.items, "TERM"), "xterm");
	assert_string_equal(environment_get(built.items, "LC_TIME"), "C");
}

static void named_variables_win(void **state)
{
	(void)state;
	char *named[] = {"TOKEN", "PATH=/b=c", "EMPTY=", "UNSET"};
	const struct policy policy = {.variables = {named, 4}};
	scoped_list built = {0};

	environment_build(&policy, host, "/inside", NULL, &built);
	assert_string_equal(environment_get(built.items, "TOKEN"), "secret");
	assert_string_equal(environment_get(built.items, "PATH"), "/b=c");
	assert_string_equal(environment_get(built.items, "EMPTY"), "");
	assert_null(environment_get(built.items, "UNSET"));
	assert_null(environment_get(built.items, "USER"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_only_the_listed),
		cmocka_unit_test(named_variables_win),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
