/* inotify. */
#include <poll.h>
#include <sys/inotify.h>

#include "tests/guest/guest.h"

#define EDITS (IN_ALL_EVENTS & ~(IN_OPEN | IN_ACCESS | IN_CLOSE_NOWRITE))

static const char *const names[] = {
	"access", "modify",  "attrib",	 "close_write", "close_nowrite", "open",
	"from",	  "to",	     "create",	 "delete",	"delete_self",	 "move_self",
	"",	  "unmount", "overflow", "ignored"};

static int watching(const char *path, uint32_t mask)
{
	int fd = OK(inotify_init1(IN_NONBLOCK));

	EQUAL(inotify_add_watch(fd, path, mask), 1);
	return fd;
}

/* The next `count` events, as "what:name", with a slash after a directory's. */
static char *events(int fd, int count)
{
	_Alignas(struct inotify_event) char buffer[4096];
	char *all = "";

	while (count > 0) {
		OK(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1));

		ssize_t size = OK(read(fd, buffer, sizeof(buffer)));

		for (char *at = buffer; at < buffer + size; count--) {
			const struct inotify_event *event = (struct inotify_event *)at;

			all = text("%s%s%s:%s%s", all, *all ? " " : "",
				   names[__builtin_ctz(event->mask)], event->len ? event->name : "",
				   event->mask & IN_ISDIR ? "/" : "");
			at += sizeof(*event) + event->len;
		}
	}
	return all;
}

static void append(const char *path)
{
	int fd = OK(open(path, O_WRONLY | O_APPEND | O_CREAT, 0644));

	OK(write(fd, "x", 1));
	close(fd);
}

FILE_CASE(directory_hears_of_its_files_in_order)
{
	int fd = watching("dir", EDITS);

	append("dir/inner");
	append("dir/new");
	OK(rename("dir/new", "dir/moved"));
	OK(chmod("dir/moved", 0600));
	OK(unlink("dir/inner"));
	OK(mkdir("dir/made", 0755));
	append("dir/sub/deep");
	OK(rename("dir/sub", "away"));
	SAME_TEXT(events(fd, 11),
		  "modify:inner close_write:inner create:new modify:new close_write:new "
		  "from:new to:moved attrib:moved delete:inner create:made/ from:sub/");
}

FILE_CASE(file_is_watched_until_it_is_gone)
{
	int fd = watching("link", EDITS);

	append("file");
	OK(rename("file", "dir/file"));
	OK(link("dir/file", "again"));
	append("again");
	OK(unlink("again"));
	SAME_TEXT(events(fd, 7),
		  "modify: close_write: move_self: attrib: modify: close_write: attrib:");
	OK(rename("other", "dir/file"));
	SAME_TEXT(events(fd, 3), "attrib: delete_self: ignored:");
	FAILS(inotify_rm_watch(fd, 1), EINVAL);
}

FILE_CASE(reading_is_reported_on_request)
{
	int fd = watching("dir", IN_OPEN | IN_ACCESS | IN_CLOSE_NOWRITE);
	int file = OK(open("dir/inner", O_RDONLY));

	OK(read(file, (char[1]){0}, 1));
	close(file);
	SAME_TEXT(events(fd, 3), "open:inner access:inner close_nowrite:inner");
}

FILE_CASE(flags_and_errors)
{
	int fd = watching("empty", IN_CREATE | IN_ONESHOT);

	FAILS(inotify_add_watch(fd, "empty", IN_CREATE | IN_MASK_CREATE), EEXIST);
	FAILS(inotify_add_watch(fd, "file", IN_MODIFY | IN_ONLYDIR), ENOTDIR);
	FAILS(inotify_add_watch(fd, "dangling", IN_MODIFY), ENOENT);
	FAILS(inotify_add_watch(fd, "file", 0), EINVAL);
	FAILS(inotify_add_watch(STDERR_FILENO, "file", IN_MODIFY), EINVAL);
	FAILS(inotify_add_watch(99, "file", IN_MODIFY), EBADF);
	EQUAL(inotify_add_watch(fd, "dangling", IN_ATTRIB | IN_DONT_FOLLOW), 2);
	EQUAL(inotify_add_watch(fd, "empty/.", IN_DELETE | IN_MASK_ADD), 1);
	OK(mkdir("empty/one", 0755));
	OK(mkdir("empty/two", 0755));
	OK(inotify_rm_watch(fd, 2));
	SAME_TEXT(events(fd, 3), "create:one/ ignored: ignored:");
}

FILE_CASE(slow_reader_misses_nothing)
{
	int fd = watching("empty", IN_CREATE);
	char *expected = "";

	for (int i = 0; i < 1000; i++) {
		OK(symlink("x", text("empty/%d", i)));
		expected = text("%s%screate:%d", expected, i ? " " : "", i);
	}
	SAME_TEXT(events(fd, 1000), expected);
}

FILE_CASE(an_event_is_there_when_its_call_returns)
{
	int fd = watching("empty", IN_CREATE);

	for (int i = 0; i < 50; i++) {
		OK(symlink("x", text("empty/%d", i)));
		EQUAL(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0), 1);
		events(fd, 1);
	}
}

CASE(closed_instances_do_not_count)
{
	for (int i = 0; i < 140; i++)
		close(OK(inotify_init()));
}

FILE_CASE(one_read_takes_every_event_that_fits)
{
	const int size = sizeof(struct inotify_event) + 16;
	int fd = watching("empty", IN_CREATE);
	char buffer[4096];

	for (int i = 0; i < 5; i++)
		OK(mkdir(text("empty/%d", i), 0755));
	FAILS(read(fd, buffer, size - 1), EINVAL);
	EQUAL(read(fd, buffer, 3 * size - 1), 2 * size);
	EQUAL(read(fd, buffer, sizeof(buffer)), 3 * size);
	FAILS(read(fd, buffer, sizeof(buffer)), EAGAIN);
}
