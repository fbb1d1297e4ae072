/* What a supervisor that guests had taken over could get from the thread that opens granted files.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/directory.h"
#include "base/path.h"
#include "base/scoped.h"
#include "launcher/run/reader_thread.h"
#include "vfs/tree/granted.h"

/* Returns the access mode of what it got, or a negative errno. */
static int ask_for(struct host_fd directory, const char *name, int flags)
{
	scoped_fd pin = HOST_FD_NONE;
	scoped_fd file = HOST_FD_NONE;

	assert_int_equal(host_fd_open_at(directory, name, O_PATH | O_NOFOLLOW, &pin), 0);

	const int err = granted_open(pin, flags, &file);

	return err < 0 ? err : fcntl(file.raw, F_GETFL) & O_ACCMODE;
}

static void make_tree(struct host_fd top)
{
	assert_int_equal(mkdirat(top.raw, "granted", 0700), 0);
	assert_int_equal(mknodat(top.raw, "granted/file", S_IFREG | 0600, 0), 0);
	assert_int_equal(mknodat(top.raw, "granted/fifo", S_IFIFO | 0600, 0), 0);
	assert_int_equal(mknodat(top.raw, "beside", S_IFREG | 0600, 0), 0);
	assert_int_equal(symlinkat("../beside", top.raw, "granted/link"), 0);
}

static void opens_only_what_was_granted_and_only_to_read(void **state)
{
	char path[] = "/tmp/cordon-reader-XXXXXX";
	scoped_fd top = HOST_FD_NONE;
	scoped_fd socket = HOST_FD_NONE;
	scoped_list paths = {0};
	struct reader_thread *thread = NULL;

	(void)state;
	if (confine_landlock_abi() == 0) {
		print_message("this host has no Landlock, so the thread opens nothing\n");
		skip();
	}
	assert_non_null(mkdtemp(path));
	assert_int_equal(host_fd_open(path, O_RDONLY, &top), 0);
	make_tree(top);
	text_list_add(&paths, path_join(path, "granted"));
	text_list_add(&paths, text_copy("/proc"));
	assert_int_equal(reader_thread_start(&paths, &socket, &thread), 0);
	granted_use(&socket);

	assert_int_equal(ask_for(top, "granted", 0), O_RDONLY);
	assert_int_equal(ask_for(top, "granted/file", O_RDWR | O_TRUNC), O_RDONLY);
	assert_int_equal(ask_for(top, ".", 0), -EACCES);
	assert_int_equal(ask_for(top, "beside", 0), -EACCES);
	assert_int_equal(ask_for(top, "granted/link", 0), -EACCES);
	assert_int_equal(ask_for(top, "granted/fifo", O_NONBLOCK), -EACCES);
	assert_int_equal(ask_for(top, "/proc/self/status", 0), -EACCES);

	reader_thread_stop(&thread);
	assert_int_equal(ask_for(top, "granted/file", 0), -EACCES);
	assert_int_equal(directory_remove((struct host_fd){AT_FDCWD}, path), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opens_only_what_was_granted_and_only_to_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
