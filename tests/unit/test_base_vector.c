#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/vector.h"

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the runtime chooses the name. */
const char *__asan_default_options(void);

/* Otherwise AddressSanitizer ends the program at the overflow that a test here asks for. */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1";
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static void items_keep_their_order_as_it_grows(void **state)
{
	scoped_vector VECTOR(int) numbers = {0};
	int expected = 0;

	(void)state;
	vector_for_each(number, &numbers)
		fail();
	for (int i = 0; i < 1000; i++)
		assert_true(vector_push(&numbers, i));
	vector_for_each(number, &numbers)
		assert_int_equal(*number, expected++);
	assert_int_equal(expected, 1000);
	assert_false(numbers.failed);
}

static void the_last_item_fills_a_gap(void **state)
{
	scoped_vector VECTOR(int) numbers = {0};

	(void)state;
	for (int i = 1; i <= 3; i++)
		assert_true(vector_push(&numbers, i));
	vector_remove(&numbers, &numbers.items[0]);
	assert_int_equal(numbers.count, 2);
	assert_int_equal(numbers.items[0], 3);
	vector_clear(&numbers);
	assert_int_equal(numbers.count, 0);
}

static void a_size_that_overflows_fails_and_loses_nothing(void **state)
{
	scoped_vector VECTOR(uint64_t) numbers = {0};

	(void)state;
	assert_true(vector_push(&numbers, 7));
	numbers.count = numbers.capacity = SIZE_MAX / 4;
	assert_false(vector_push(&numbers, 8));
	assert_true(numbers.failed);
	assert_int_equal(numbers.count, SIZE_MAX / 4);
	assert_int_equal(numbers.items[0], 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(items_keep_their_order_as_it_grows),
		cmocka_unit_test(the_last_item_fills_a_gap),
		cmocka_unit_test(a_size_that_overflows_fails_and_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
