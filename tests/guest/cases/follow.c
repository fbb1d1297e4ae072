/* A descriptor from before a file's first change still means that file afterwards. */
#include <sys/epoll.h>
#include <sys/file.h>

#include "tests/guest/guest.h"

static void append(const char *data)
{
	int fd = OK(open("file", O_WRONLY | O_APPEND));

	OK(write(fd, data, strlen(data)));
	close(fd);
}

static int open_at_offset(off_t offset, int flags)
{
	int fd = OK(open("file", O_RDONLY | flags));

	OK(lseek(fd, offset, SEEK_SET));
	return fd;
}

FILE_CASE(own_reader_keeps_its_position_and_flags)
{
	int plain = open_at_offset(8, 0);
	int flagged = open_at_offset(9, O_CLOEXEC | O_NONBLOCK);

	append("ab");
	SAME_TEXT(read_rest(plain), "89ab");
	SAME_TEXT(read_rest(flagged), "9ab");
	EQUAL(fcntl(plain, F_GETFD), 0);
	EQUAL(fcntl(flagged, F_GETFD), FD_CLOEXEC);
	EQUAL(fcntl(flagged, F_GETFL) & (O_ACCMODE | O_NONBLOCK), O_NONBLOCK);
}

FILE_CASE(reader_sees_a_truncation)
{
	int fd = open_at_offset(0, 0);

	put("file", "new");
	SAME_TEXT(read_rest(fd), "new");
}

FILE_CASE(reader_follows_through_a_rename)
{
	int fd = open_at_offset(0, 0);

	OK(rename("file", "moved"));
	OK(truncate("moved", 2));
	SAME_TEXT(read_rest(fd), "01");
}

FILE_CASE(only_copies_share_a_position)
{
	int first = open_at_offset(3, 0);
	int apart = open_at_offset(3, 0);
	int copy = OK(dup(first));
	struct gate changed = gate_new();
	pid_t child = start_child();

	if (child == 0) {
		gate_pass(changed);
		_exit(lseek(first, 2, SEEK_CUR) != 5);
	}
	append("ab");
	gate_open(changed);
	EQUAL(outcome(child), 0);
	SAME_TEXT(read_rest(copy), "56789ab");
	SAME_TEXT(read_rest(apart), "3456789ab");
}

static void *wait_in_epoll(void *gate)
{
	struct epoll_event event = {.events = EPOLLIN};
	int epoll = OK(epoll_create1(0));

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, ((struct gate *)gate)->ends[0], &event));
	EQUAL(epoll_wait(epoll, &event, 1, -1), 1);
	return NULL;
}

static void *wait_for_fifo(void *unused)
{
	OK(open("fifo", O_RDONLY));
	return unused;
}

FILE_CASE(waiting_threads_of_a_reader_notice_nothing)
{
	int fd = open_at_offset(10, 0);
	struct gate done = gate_new();
	pthread_t threads[] = {start_thread(wait_in_epoll, &done),
			       start_thread(wait_for_fifo, NULL)};
	pid_t child = start_child();

	if (child == 0) {
		append("ab");
		gate_open(done);
		_exit(open("fifo", O_WRONLY) < 0);
	}
	EQUAL(outcome(child), 0);
	join_thread(threads[0]);
	join_thread(threads[1]);
	SAME_TEXT(read_rest(fd), "ab");
}

FILE_CASE(stopped_reader_stays_stopped)
{
	int fd = open_at_offset(10, 0);
	pid_t child = start_child();
	int state;

	if (child == 0) {
		raise(SIGSTOP);
		_exit(strcmp(read_rest(fd), "abcd") != 0);
	}
	EQUAL(waitpid(child, &state, WUNTRACED), child);
	append("ab");
	usleep(20000);
	append("cd");
	OK(kill(child, SIGCONT));
	EQUAL(outcome(child), 0);
}

static void make_many(void)
{
	for (int i = 0; i < 40; i++)
		put(text("%d", i), "a");
}

CASE_WITH(writers_that_hold_each_others_files, make_many)
{
	pid_t children[4];
	int readers[40];

	for (int i = 0; i < 40; i++)
		readers[i] = OK(open(text("%d", i), O_RDONLY));
	for (int child = 0; child < 4; child++) {
		children[child] = start_child();
		if (children[child] != 0)
			continue;
		start_ticking(500, 0);
		for (int i = child; i < 40; i += 4)
			OK(write(OK(open(text("%d", i), O_WRONLY | O_APPEND)), "b", 1));
		_exit(0);
	}
	for (int child = 0; child < 4; child++)
		EQUAL(outcome(children[child]), 0);
	for (int i = 0; i < 40; i++)
		SAME_TEXT(read_rest(readers[i]), "ab");
}

static void check_reopening(int fd)
{
	SAME_TEXT(content(fd_path(fd)), "0123456789");
	EQUAL(fd_status(fd).st_nlink, 0);
	put(fd_path(fd), "new");
	SAME_TEXT(read_rest(fd), "new");
}

FILE_CASE(reader_keeps_a_file_that_is_changed_and_removed)
{
	int fd = open_at_offset(0, 0);

	OK(chmod("file", 0600));
	OK(unlink("file"));
	check_reopening(fd);
}

FILE_CASE(reader_keeps_a_file_that_is_renamed_and_replaced)
{
	int fd = open_at_offset(0, 0);

	OK(rename("file", "moved"));
	OK(rename("other", "moved"));
	check_reopening(fd);
}
