#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/broker/mask.h"

#define SECRET "to/ken+\"?>~~"

/* What has been let out when `text` has come in pieces of that size. The caller frees it. */
static char *pass(const char *text, size_t piece, bool is_last)
{
	struct span input = {(const uint8_t *)text, strlen(text)};
	struct evbuffer *out = evbuffer_new();
	struct mask mask = {0};

	mask_add(&mask, SECRET);
	while (input.size > 0)
		mask_stream(&mask, span_take(&input, piece), false, out);
	mask_stream(&mask, input, is_last, out);
	evbuffer_add(out, "", 1);

	char *result = text_copy((const char *)evbuffer_pullup(out, -1));

	evbuffer_free(out);
	mask_free(&mask);
	return result;
}

static void expect(const char *text, bool is_last, const char *wanted)
{
	for (size_t piece = 1; piece <= strlen(text); piece++) {
		scoped_free char *result = pass(text, piece, is_last);

		assert_string_equal(result, wanted);
	}
}

static void test_every_spelling_is_masked_however_it_is_cut(void **state)
{
	(void)state;
	expect("a" SECRET SECRET "b", true, "a************************b");
	expect("=to%2Fken%2B%22%3F%3E~~&", true, "=**********************&");
	expect("[to\\/ken+\\\"?>~~]", true, "[**************]");
	expect("[to/ken+\\\"?\\u003e~~]", true, "[******************]");
	expect("dG8va2VuKyI/Pn5+", true, "****************");
	expect("dG8va2VuKyI_Pn5-", true, "****************");
	expect("YXRvL2tlbisiPz5+fg==", true, "YX***************g==");
	expect("YWF0by9rZW4rIj8+fn4=", true, "YWF***************4=");
}

static void test_other_text_is_unchanged(void **state)
{
	(void)state;
	expect("to/ken+\"?>~ to", true, "to/ken+\"?>~ to");
	expect("data: to\n\n", false, "data: to\n\n");
}

static void test_a_right_guess_is_held_back_like_a_wrong_one(void **state)
{
	(void)state;
	expect("guess to/k", false, "guess ");
	expect("guess to/x", false, "guess ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_spelling_is_masked_however_it_is_cut),
		cmocka_unit_test(test_other_text_is_unchanged),
		cmocka_unit_test(test_a_right_guess_is_held_back_like_a_wrong_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
