#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"

static bool is_open(int raw)
{
	return fcntl(raw, F_GETFD) >= 0;
}

static int open_in_scope(struct host_fd *keep)
{
	scoped_fd fd = HOST_FD_NONE;

	assert_int_equal(host_fd_open("/dev/null", O_RDONLY, &fd), 0);

	int raw = fd.raw;

	if (keep)
		*keep = host_fd_move(&fd);
	return raw;
}

static void test_scope_closes_unless_moved(void **state)
{
	scoped_fd kept = HOST_FD_NONE;

	(void)state;
	assert_false(is_open(open_in_scope(NULL)));
	assert_true(is_open(open_in_scope(&kept)));
}

static void test_closing_keeps_errno(void **state)
{
	struct host_fd stale = {open_in_scope(NULL)};

	(void)state;
	errno = EDOM;
	host_fd_close(&stale);
	assert_int_equal(errno, EDOM);
	assert_false(host_fd_valid(stale));
}

static void test_descriptors_close_on_exec(void **state)
{
	scoped_fd opened = HOST_FD_NONE;
	scoped_fd duplicate = HOST_FD_NONE;

	(void)state;
	open_in_scope(&opened);
	assert_int_equal(host_fd_duplicate(opened, &duplicate), 0);
	assert_int_equal(fcntl(opened.raw, F_GETFD), FD_CLOEXEC);
	assert_int_equal(fcntl(duplicate.raw, F_GETFD), FD_CLOEXEC);
}

static void test_failure_leaves_the_output_alone(void **state)
{
	struct host_fd out = {-7};

	(void)state;
	assert_int_equal(host_fd_open("/dev/null/below", O_RDONLY, &out), -ENOTDIR);
	assert_int_equal(host_fd_duplicate(HOST_FD_NONE, &out), -EBADF);
	assert_int_equal(host_fd_write_all(HOST_FD_NONE, "x", 1), -EBADF);
	assert_int_equal(out.raw, -7);
	errno = 0;
	assert_int_equal(last_error(), -EIO);
}

static void check_read_all(size_t size)
{
	static char data[10000];
	scoped_fd fd = HOST_FD_NONE;
	scoped_free char *text = NULL;

	memset(data, 'd', sizeof(data));
	assert_int_equal(host_fd_sealed("test", 0, data, size, &fd), 0);
	assert_int_equal(host_fd_read_all(fd, size, &text), size);
	assert_int_equal(strspn(text, "d"), size);
	assert_int_equal(text[size], '\0');
	assert_int_equal(lseek(fd.raw, 0, SEEK_SET), 0);
	if (size > 0)
		assert_int_equal(host_fd_read_all(fd, size - 1, &text), -EFBIG);
}

static void test_reading_stops_at_the_limit(void **state)
{
	const size_t sizes[] = {0, 1, 4095, 4096, 4097, 8192, 10000};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++)
		check_read_all(sizes[i]);
}

static void test_a_sealed_file_never_changes(void **state)
{
	scoped_fd fd = HOST_FD_NONE;

	(void)state;
	assert_int_equal(host_fd_sealed("test", 0, "data", 4, &fd), 0);
	assert_int_equal(host_fd_write_all(fd, "x", 1), -EPERM);
	assert_int_equal(checked(ftruncate(fd.raw, 0)), -EPERM);
	assert_int_equal(checked(ftruncate(fd.raw, 8)), -EPERM);
	assert_ptr_equal(mmap(NULL, 4, PROT_WRITE, MAP_SHARED, fd.raw, 0), MAP_FAILED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_scope_closes_unless_moved),
		cmocka_unit_test(test_closing_keeps_errno),
		cmocka_unit_test(test_descriptors_close_on_exec),
		cmocka_unit_test(test_failure_leaves_the_output_alone),
		cmocka_unit_test(test_reading_stops_at_the_limit),
		cmocka_unit_test(test_a_sealed_file_never_changes),
	};

	return cmocka_run_group_tests_name("base/fd", tests, NULL, NULL);
}
