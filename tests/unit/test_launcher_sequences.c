#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/scoped.h"
#include "launcher/terminal/sequence_filter.h"

#define scoped_filter __attribute__((cleanup(sequence_filter_free))) struct sequence_filter

static const char *const queries[] = {
	"\033[6n",
	"\033[c",
	"\033[>c",
	"\033[>q",
	"\033[18t",
	"\033[?u",
	"\033[>1u",
	"\033[>4;2m",
	"\033[?1004h",
	"\033[?25$p",
	"\033P$qm\033\\",
	"\033P+q544e\033\\",
	"\033]11;?\007",
	"\033]4;1;?;2;?\033\\",
	"\033_Ga=T,t=d,f=100;AAAA\033\\",
};

static const char *const forbidden[] = {
	"\033]52;c;?\007",
	"\033]052;c;?\033\\",
	"\033]52;c;QQ==\007",
	"\033]5\n2;c;?\007",
	"\033]1337;File=name=QQ==:QQ==\007",
	"\033]5113;ac=send\033\\",
	"\033]5522;type=read;Lg==\033\\",
	"\033_Gt=f;L2E=\033\\",
	"\033_Gt=d,t=t;L2E=\033\\",
	"\033_Ga=Tt=s;L2E=\033\\",
	"\033Ptmux;\033\033]52;c;?\007\033\\",
	"\033P\033]52;c;?\007\033\\",
	"\033P1000p\033\\",
	"\033P0;1|17/6c73\033\\",
	"\033P$q;id\033\\",
	"\033]50;?\007",
	"\033]11;#000\007",
	"\033]4;1;?;2;red\007",
	"\033]7;file:///a\007",
	"\033]9;7;calc\007",
	"\033]8;;ssh://a\007",
	"\033[21t",
	"\033[20t",
	"\033[8;1;1t",
	"\033[4294967317t",
	"\033[5i",
	"\033[?5i",
	"\033[0;59;13p",
	"\033[1;1;1;1;1;1*y",
	"\033[4;2h",
	"\033[?2l",
	"\033[?3h",
	"\033[?5522h",
	"\033%@",
	"\033 G",
	"\033Z",
	"\033kname\033\\",
	"\005",
	"\030",
	"\x9b",
	"\xc2\x9d",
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
		"£ ě 日本 🙂 "
		"\xe9t\xe9\r\n\033[1;38:5:9mred\033[m\033[2K\033[?25l\033[?1049h\033(B"
		"\033]0;✳ title\007\033]8;id=1;http://a\033\\\033[2 q\033P0;1q#0~-\033\\";
	scoped_filter filter = {.drop_queries = true};

	assert_output(&filter, text, text);
	filter.drop_queries = false;
	assert_output(&filter, text, text);
	assert_false(filter.query_passed);
}

static void notes_or_drops_each_query(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
		scoped_filter passing = {0};
		scoped_filter dropping = {.drop_queries = true};

		assert_output(&passing, queries[i], queries[i]);
		assert_true(passing.query_passed);
		assert_output(&dropping, queries[i], "");
		assert_output(&dropping, "after", "after");
	}
}

static void drops_what_reaches_beyond_the_screen(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(forbidden); i++) {
		scoped_filter filter = {0};

		assert_output(&filter, forbidden[i], "");
		assert_output(&filter, "after", "after");
	}
}

static void the_clipboard_is_never_read(void **state)
{
	(void)state;
	scoped_filter filter = {.may_set_clipboard = true};

	assert_output(&filter, "\033]52;c;QQ\r\n==\007", "\033]52;c;QQ==\007");
	assert_output(&filter, "\033]52;c;?\007\033]52;;QQ==;?\007", "");
}

static void dropping_splices_nothing_new(void **state)
{
	(void)state;
	scoped_filter filter = {.drop_queries = true};

	assert_output(&filter, "\033\033[6n[6n", "[6n");
	assert_output(&filter, "\033[\r6n", "\r");
	assert_output(&filter, "\xc2\005\x9b.\xe0\x82\x9b.\xc0\x9b.", "\xc2.\xe0.\xc0.");
	assert_output(&filter, "\033]0;title\033[21t\007", "\007");
	assert_output(&filter, "\033]0;a\xc2\x9c\xc2\x9d;\007", "\033]0;a;\007");
	assert_output(&filter, "\033[?3;25;1000h", "\033[?25h");
}

static void an_endless_sequence_is_dropped(void **state)
{
	(void)state;
	scoped_filter filter = {0};
	char input[1000] = "\033[";

	memset(input + 2, '0', sizeof(input) - 3);
	assert_output(&filter, input, "");
	assert_output(&filter, "mafter", "after");
}

static void assert_reset(const char *input, const char *expected)
{
	scoped_filter filter = {0};
	scoped_writer out = {0};

	assert_output(&filter, input, input);
	screen_reset(&filter.modes, &out);
	wire_put_u8(&out, 0);
	assert_string_equal((const char *)out.data, expected);
}

static void undoes_what_was_left_on(void **state)
{
	(void)state;
	assert_reset("plain\033[?1049h\033[?25l\033[>1u\033[<u\033[?25h\033[?1049l", "");
	assert_reset("\033[8m\0337\033[m\0338", "\033[0m");
	assert_reset("\033)0\016", "\017\033(B");
	assert_reset("\033[?7l\033[?1003;2026h", "\033[?7h\033[?1003l\033[?2026l");
	assert_reset("\033[>1u\033[?1049h\033[>3u\033[>3u", "\033[<2u\033[?1049l\033[<1u");
	assert_reset("\033[1;2r\033[4h", "\0337\033[r\0338\033[4l");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_silent_output),
		cmocka_unit_test(notes_or_drops_each_query),
		cmocka_unit_test(drops_what_reaches_beyond_the_screen),
		cmocka_unit_test(the_clipboard_is_never_read),
		cmocka_unit_test(dropping_splices_nothing_new),
		cmocka_unit_test(an_endless_sequence_is_dropped),
		cmocka_unit_test(undoes_what_was_left_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
