#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/number.h"
#include "base/scoped.h"

static void test_decimal(void **state)
{
	(void)state;
	assert_string_equal(decimal(0).text, "0");
	assert_string_equal(decimal(9).text, "9");
	assert_string_equal(decimal(100).text, "100");
	assert_string_equal(decimal(UINT64_MAX).text, "18446744073709551615");
}

static void test_an_index_has_one_spelling(void **state)
{
	const char *const refused[] = {
		"",   "00", "01",	  "+1",		"-1",
		" 1", "1x", "2147483648", "4294967297", "18446744073709551617"};

	(void)state;
	assert_int_equal(parse_index("0"), 0);
	assert_int_equal(parse_index("10"), 10);
	assert_int_equal(parse_index("2147483647"), INT_MAX);
	for (size_t i = 0; i < ARRAY_LENGTH(refused); i++)
		assert_int_equal(parse_index(refused[i]), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_decimal),
		cmocka_unit_test(test_an_index_has_one_spelling),
	};

	return cmocka_run_group_tests_name("base/number", tests, NULL, NULL);
}
