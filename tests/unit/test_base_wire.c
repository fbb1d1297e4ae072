#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/wire.h"

static struct wire_reader reader_of(const void *data, size_t size)
{
	return (struct wire_reader){.next = data, .left = size};
}

static void write_sample(struct wire_writer *writer)
{
	wire_put_u8(writer, 0xfe);
	wire_put_u32(writer, 0xdeadbeef);
	wire_put_u64(writer, UINT64_MAX - 1);
	wire_put_bytes(writer, "a\0b", 3);
	wire_put_bytes(writer, NULL, 0);
	wire_put_string(writer, "text");
}

static bool read_sample(struct wire_reader *reader)
{
	size_t size;
	bool same = wire_get_u8(reader) == 0xfe;

	same &= wire_get_u32(reader) == 0xdeadbeef;
	same &= wire_get_u64(reader) == UINT64_MAX - 1;

	const void *bytes = wire_get_bytes(reader, &size);

	same &= size == 3 && memcmp(bytes, "a\0b", 3) == 0;
	same &= wire_get_bytes(reader, &size) && size == 0;
	return strcmp(wire_get_string(reader), "text") == 0 && same;
}

static void test_fields_come_back(void **state)
{
	scoped_writer writer = {0};

	(void)state;
	write_sample(&writer);

	struct wire_reader reader = reader_of(writer.data, writer.size);

	assert_true(read_sample(&reader));
	assert_false(writer.failed || reader.failed);
	assert_int_equal(reader.left, 0);
}

static void test_layout_is_little_endian(void **state)
{
	scoped_writer writer = {0};

	(void)state;
	wire_put_u32(&writer, 0x04030201);
	wire_put_string(&writer, "x");
	wire_print(&writer, "%d%%", 7);
	assert_int_equal(writer.size, 12);
	assert_memory_equal(writer.data, "\1\2\3\4\2\0\0\0x\0007%", 12);
}

static void test_every_truncation_fails(void **state)
{
	scoped_writer writer = {0};

	(void)state;
	write_sample(&writer);
	for (size_t size = 0; size < writer.size; size++) {
		struct wire_reader reader = reader_of(writer.data, size);

		assert_false(read_sample(&reader));
		assert_true(reader.failed);
	}
}

static void test_failure_is_sticky(void **state)
{
	struct wire_reader reader = reader_of("\xff\xff\xff\xffrest", 8);
	scoped_writer writer = {0};
	size_t size = 1;

	(void)state;
	assert_null(wire_get_bytes(&reader, &size));
	assert_int_equal(size, 0);
	assert_int_equal(wire_get_u8(&reader), 0);
	assert_null(wire_reserve(&writer, SIZE_MAX));
	wire_put_u8(&writer, 1);
	assert_true(writer.failed);
	assert_int_equal(writer.size, 0);
}

static void test_a_string_has_exactly_one_nul(void **state)
{
	const char *const malformed[] = {"\0\0\0\0abc", "\3\0\0\0abc", "\3\0\0\0a\0\0"};

	(void)state;
	for (int i = 0; i < 3; i++) {
		struct wire_reader reader = reader_of(malformed[i], 7);

		assert_string_equal(wire_get_string(&reader), "");
		assert_true(reader.failed);
	}
}

static void test_growth_keeps_the_content(void **state)
{
	scoped_writer writer = {0};

	(void)state;
	for (uint32_t i = 0; i < 10000; i++)
		wire_put_u32(&writer, i);
	assert_non_null(wire_reserve(&writer, sizeof(uint64_t)));

	struct wire_reader reader = reader_of(writer.data, writer.size);

	for (uint32_t i = 0; i < 10000; i++)
		assert_int_equal(wire_get_u32(&reader), i);
	assert_int_equal(wire_get_u64(&reader), 0);
	assert_false(reader.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_fields_come_back),
		cmocka_unit_test(test_layout_is_little_endian),
		cmocka_unit_test(test_every_truncation_fails),
		cmocka_unit_test(test_failure_is_sticky),
		cmocka_unit_test(test_a_string_has_exactly_one_nul),
		cmocka_unit_test(test_growth_keeps_the_content),
	};

	return cmocka_run_group_tests_name("base/wire", tests, NULL, NULL);
}
