/* The small parsers of text that a guest chooses: messages, terminal output and /proc. */
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "base/escape.h"
#include "base/number.h"
#include "base/proc_stat.h"
#include "launcher/terminal/sequence_filter.h"
#include "tests/fuzz/target.h"

static char *unescape(const char *text)
{
	char *result = text_copy(text);
	char *next = result;

	for (; *text; text++) {
		if (*text != '\\') {
			*next++ = *text;
		} else if (*++text == 'x') {
			*next++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
			text += 2;
		} else {
			REQUIRE(*text && strchr("nrt\\", *text));
			*next++ = "\n\r\t\\"[strcspn("nrt\\", (char[]){*text, '\0'})];
		}
	}
	*next = '\0';
	return result;
}

/* The C library's decoder is the judge of what is UTF-8. */
static void require_printable(const char *text)
{
	static bool in_utf8;
	mbstate_t state = {0};

	in_utf8 = in_utf8 || setlocale(LC_CTYPE, "C.UTF-8");
	REQUIRE(in_utf8);
	while (*text) {
		wchar_t code;
		size_t length = mbrtowc(&code, text, strnlen(text, 4), &state);

		REQUIRE(length <= 4 && code >= ' ' && (code < 0x7f || code > 0x9f));
		text += length;
	}
}

static void check_escapes(const char *text)
{
	scoped_free char *escaped = escape_text(text);
	scoped_free char *original = unescape(escaped);
	scoped_free char *word = escape_shell_word(text);

	require_printable(escaped);
	REQUIRE(text_equal(original, text));
	REQUIRE(text_equal(word, text) ? !strpbrk(word, " \t\n'\"\\$`;&|<>()*?[{~#!")
				       : word[strlen(word) - 1] == '\'');
}

static void check_numbers(const char *text)
{
	int index = parse_index(text);
	const char *field = proc_stat_field(text, PROC_STAT_GROUP);

	REQUIRE(index == -1 || text_equal(decimal((uint64_t)index).text, text));
	REQUIRE(!strchr(field, ')'));
}

static bool same_bytes(const struct wire_writer *left, const struct wire_writer *right)
{
	return left->size == right->size &&
	       (left->size == 0 || memcmp(left->data, right->data, left->size) == 0);
}

static void check_sequences(const uint8_t *data, size_t size, bool drop_queries)
{
	struct sequence_filter whole = {.drop_queries = drop_queries};
	struct sequence_filter bytewise = whole;
	struct sequence_filter judge = {.drop_returns = true};
	scoped_writer at_once = {0};
	scoped_writer in_pieces = {0};
	scoped_writer judged = {0};

	sequence_filter_feed(&whole, data, size, &at_once);
	for (size_t i = 0; i < size; i++)
		sequence_filter_feed(&bytewise, data + i, 1, &in_pieces);
	REQUIRE(same_bytes(&at_once, &in_pieces));

	/* Dropping a sequence must not join its neighbours into a query. */
	sequence_filter_feed(&judge, at_once.data, at_once.size, &judged);
	REQUIRE(!judge.query_passed || (whole.query_passed && !drop_queries));
	REQUIRE(judge.state == SEQUENCE_TEXT);
	screen_reset(&whole.modes, &at_once);
	sequence_filter_free(&whole);
	sequence_filter_free(&bytewise);
	sequence_filter_free(&judge);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_free char *text = fuzz_text(data, size);

	check_escapes(text);
	check_numbers(text);
	check_sequences(data, size, false);
	check_sequences(data, size, true);
	return 0;
}
