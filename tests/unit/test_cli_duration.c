#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>

#include "base/scoped.h"
#include "cli/duration.h"

static void reads_the_usual_spellings(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		uint64_t milliseconds;
	} cases[] = {
		{"90", 90000},	    {"1.5s", 1500},	    {"500ms", 500},	   {"10m", 600000},
		{"1h30m", 5400000}, {"1h 30 min", 5400000}, {"2 Days", 172800000}, {".25", 250},
		{"0.1s", 100},	    {"0.0001s", 1},	    {"1m1s1ms", 61001},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		uint64_t milliseconds = 0;

		assert_int_equal(duration_parse(cases[i].text, &milliseconds), 0);
		assert_int_equal(milliseconds, cases[i].milliseconds);
	}
}

static void refuses_the_rest(void **state)
{
	(void)state;
	static const char *const wrong[] = {"",	    "s",   "-1",   "+1",  "1x",	 "1h30", "1s1h",
					    "1s1s", "1e3", "0x10", "inf", "nan", ".",	 "1..2"};
	uint64_t milliseconds = 7;

	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
		assert_int_equal(duration_parse(wrong[i], &milliseconds), -EINVAL);
	assert_int_equal(duration_parse("99999999999999999999999", &milliseconds), -ERANGE);
	assert_int_equal(duration_parse("213503982335d", &milliseconds), -ERANGE);
	assert_int_equal(milliseconds, 7);
}

static void prints_what_it_reads(void **state)
{
	(void)state;
	static const char *const texts[] = {"500ms", "1.5s", "10m", "1h30m", "2d3h4m59.999s"};

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		uint64_t milliseconds = 0;

		assert_int_equal(duration_parse(texts[i], &milliseconds), 0);

		scoped_free char *printed = duration_format(milliseconds);

		assert_string_equal(printed, texts[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_the_usual_spellings),
		cmocka_unit_test(refuses_the_rest),
		cmocka_unit_test(prints_what_it_reads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
