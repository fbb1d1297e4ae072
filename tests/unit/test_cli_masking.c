#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/masking/masking.h"

/* The copy has no byte to spare, so that the sanitizers see a read past its end. */
static char *redact_start(const char *text, size_t size)
{
	scoped_free char *copy = memcpy(must_have(malloc(size)), text, size);
	scoped_writer out = {0};

	mask_bytes(copy, size, size, CUT_AT_BOTH_ENDS, &out);
	return text_format("%.*s", (int)out.size, (const char *)out.data);
}

static void a_value_is_masked_wherever_it_is_cut(void **state)
{
	static const char *const spellings[] = {
		"abcd'e&f", "abcd%27e%26f", "abcd\\x27e\\x26f", "abcd\\'e\\&f", "ABCD%27E%26F",
	};

	(void)state;
	masking_add_variables((char *[]){"X=abcd'e&fg", NULL});
	for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++) {
		for (size_t size = SHORTEST_MATCH; size <= strlen(spellings[i]); size++) {
			scoped_free char *masked = redact_start(spellings[i], size);

			assert_string_equal(masked, "${X...}");
		}
	}
}

static void other_text_stays_wherever_it_is_cut(void **state)
{
	static const char text[] = "%%4%zz\\\\x\\xz\\u0\\u00z'\\'\"'\"$%41\\u0041'\"'\"'\xff\\";

	(void)state;
	masking_add_variables((char *[]){"Y=something-else", NULL});
	for (size_t size = 1; size <= strlen(text); size++) {
		scoped_free char *masked = redact_start(text, size);

		assert_int_equal(strlen(masked), size);
		assert_memory_equal(masked, text, size);
	}
}

static void a_value_within_another_gets_the_longer_ones_name(void **state)
{
	(void)state;
	masking_add_variables((char *[]){"INNER=one.two", "OUTER=zero.one.two.three", NULL});

	scoped_free char *masked = mask_text("one.two zero.one.two.three");

	assert_string_equal(masked, "${INNER} ${OUTER}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_is_masked_wherever_it_is_cut),
		cmocka_unit_test(other_text_stays_wherever_it_is_cut),
		cmocka_unit_test(a_value_within_another_gets_the_longer_ones_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
