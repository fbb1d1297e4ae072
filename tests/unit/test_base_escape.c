#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/escape.h"
#include "base/scoped.h"

static void assert_escaped(const char *text, const char *expected)
{
	scoped_free char *escaped = escape_text(text);

	assert_string_equal(escaped, expected);
}

static void assert_word(const char *text, const char *expected)
{
	scoped_free char *word = escape_shell_word(text);

	assert_escaped(word, expected);
}

static void leaves_ordinary_text(void **state)
{
	(void)state;
	assert_escaped("", "");
	assert_escaped("naïve 日本語 🙂 'x'", "naïve 日本語 🙂 'x'");
}

static void escapes_controls(void **state)
{
	(void)state;
	assert_escaped("a\nb\r\t\033[2J\177\\", "a\\nb\\r\\t\\x1b[2J\\x7f\\\\");
	assert_escaped("\xc2\x9b", "\\xc2\\x9b");
	assert_escaped("\xe2\x80\xae\xe2\x81\xa6", "\\xe2\\x80\\xae\\xe2\\x81\\xa6");
}

static void escapes_malformed_utf8(void **state)
{
	(void)state;
	assert_escaped("\xff\x80", "\\xff\\x80");
	assert_escaped("\xc0\xaf", "\\xc0\\xaf");
	assert_escaped("\xed\xa0\x80", "\\xed\\xa0\\x80");
	assert_escaped("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
	assert_escaped("\xe6\x97", "\\xe6\\x97");
}

static void quotes_for_the_shell(void **state)
{
	(void)state;
	assert_word("/a/b-c.d", "/a/b-c.d");
	assert_word("", "''");
	assert_word("$(id) ~", "'$(id) ~'");
	assert_word("it's", "'it'\"'\"'s'");
	assert_word("a\n'\\", "$'a\\n'\"'\"$'\\\\'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(leaves_ordinary_text),
		cmocka_unit_test(escapes_controls),
		cmocka_unit_test(escapes_malformed_utf8),
		cmocka_unit_test(quotes_for_the_shell),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
