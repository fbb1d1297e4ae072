#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/scoped.h"
#include "cli/sequences.h"

static const char *const queries[] = {
	"\033[6n",     "\033[c",	 "\033[>c",	    "\033[21t",	    "\033[?u",
	"\033[?1004h", "\033[?25;1004h", "\033[?25$p",	    "\033Z",	    "\005",
	"\xc2\x9a",    "\x9a",		 "\033]52;c;?\007", "\033P$qm\007", "\033]11;?\007",
};

/* Byte by byte, so that every state must survive the end of a chunk. */
static void assert_output(struct sequence_filter *filter, const char *input, const char *expected)
{
	scoped_writer out = {0};

	for (; *input; input++)
		sequence_filter_feed(filter, (const uint8_t *)input, 1, &out);
	wire_put_u8(&out, 0);
	assert_string_equal((const char *)out.data, expected);
}

static void passes_silent_output(void **state)
{
	(void)state;
	const char *text =
		"£ ě 日本 🙂\r\n\033[1;38:5:9mred\033[m\033[2K\033[?25l\033[?1049h\033(B"
		"\033]0;title\007\033]8;;http://a\033\\";
	struct sequence_filter filter = {.drop_queries = true};

	assert_output(&filter, text, text);
	filter.drop_queries = false;
	assert_output(&filter, text, text);
	assert_false(filter.query_passed);
}

static void notes_or_drops_each_query(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
		struct sequence_filter passing = {0};
		struct sequence_filter dropping = {.drop_queries = true};

		assert_output(&passing, queries[i], queries[i]);
		assert_true(passing.query_passed);
		assert_output(&dropping, queries[i], "");
		assert_output(&dropping, "after", "after");
	}
}

static void dropping_splices_no_new_query(void **state)
{
	(void)state;
	struct sequence_filter filter = {.drop_queries = true};

	assert_output(&filter, "\033\033[6n[6n", "[6n");
	assert_output(&filter, "\033[\r6n", "\r6n");
	assert_output(&filter,
		      "\xc2\005\x9b"
		      "6n",
		      "6n");
	assert_output(&filter, "\033]0;title\033[21t\007", "\033]0;title\007");
}

static void an_endless_sequence_is_a_query(void **state)
{
	(void)state;
	struct sequence_filter filter = {0};
	scoped_writer out = {0};
	uint8_t input[1000] = "\033[";

	memset(input + 2, '0', sizeof(input) - 2);
	sequence_filter_feed(&filter, input, sizeof(input), &out);
	assert_int_equal(out.size, sizeof(input));
	assert_true(filter.query_passed);
}

static void closes_what_was_left_open(void **state)
{
	(void)state;
	struct sequence_filter filter = {0};
	scoped_writer out = {0};

	assert_output(&filter, "\033[6", "");
	sequence_filter_finish(&filter, &out);
	assert_int_equal(out.size, 0);
	assert_output(&filter, "\033]0;open", "\033]0;open");
	sequence_filter_finish(&filter, &out);
	assert_memory_equal(out.data, "\030\033\\", 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_silent_output),
		cmocka_unit_test(notes_or_drops_each_query),
		cmocka_unit_test(dropping_splices_no_new_query),
		cmocka_unit_test(an_endless_sequence_is_a_query),
		cmocka_unit_test(closes_what_was_left_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
