/* flock, POSIX and open-file-description locks. */
#include <sys/file.h>
#include <sys/resource.h>

#include "tests/guest/guest.h"

static int lock_range(int fd, int command, short type, off_t start, off_t length)
{
	return fcntl(fd, command,
		     &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

static int open_file(void)
{
	return OK(open("file", O_RDWR));
}

/* The errno that another process gets when it asks for a POSIX write lock. */
static int rival_error(off_t start, off_t length)
{
	pid_t child = start_child();

	if (child == 0)
		_exit(lock_range(open_file(), F_SETLK, F_WRLCK, start, length) < 0 ? errno : 0);
	return outcome(child);
}

/* A process that holds bytes 2 to 5 by `command` until it is killed. */
static pid_t start_holder(int command)
{
	struct gate locked = gate_new();
	pid_t child = start_child();

	if (child == 0) {
		OK(lock_range(open_file(), command, F_WRLCK, 2, 4));
		gate_open(locked);
		pause();
	}
	gate_pass(locked);
	return child;
}

FILE_CASE(flock_excludes_other_opens)
{
	int first = OK(open("file", O_RDONLY));
	int second = OK(open("file", O_RDONLY));

	OK(flock(first, LOCK_SH));
	OK(flock(second, LOCK_SH | LOCK_NB));
	FAILS(flock(open_file(), LOCK_EX | LOCK_NB), EWOULDBLOCK);
	OK(flock(second, LOCK_UN));
	OK(flock(first, LOCK_EX));
	FAILS(flock(second, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	close(first);
	OK(flock(second, LOCK_EX));
	FAILS(flock(second, 0), EINVAL);
}

FILE_CASE(flock_keeps_the_descriptor_as_it_was)
{
	int fd = OK(open("file", O_RDONLY | O_CLOEXEC));

	OK(lseek(fd, 4, SEEK_SET));
	OK(flock(fd, LOCK_EX));
	EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
	SAME_TEXT(read_rest(fd), "456789");
	FAILS(write(fd, "x", 1), EBADF);
	CHECK(is_old(fd_status(fd).st_mtim));
}

FILE_CASE(flock_lasts_until_the_last_duplicate_closes)
{
	int fd = OK(open("file", O_RDONLY));

	OK(flock(fd, LOCK_EX));

	int duplicate = OK(dup(fd));

	close(fd);
	FAILS(flock(open_file(), LOCK_EX | LOCK_NB), EWOULDBLOCK);
	close(duplicate);
	OK(flock(open_file(), LOCK_EX));
}

/* What `(flock 9; ...) 9<file` does. */
FILE_CASE(flock_by_a_child_stays_with_the_parent)
{
	int fd = OK(open("file", O_RDONLY));
	pid_t child = start_child();

	if (child == 0)
		_exit(flock(fd, LOCK_EX));
	EQUAL(outcome(child), 0);
	FAILS(flock(open_file(), LOCK_EX | LOCK_NB), EWOULDBLOCK);
}

FILE_CASE(flock_ends_when_the_parent_closes_too)
{
	int fd = OK(open("file", O_RDONLY));
	int rival = OK(open("file", O_RDONLY));
	pid_t child = start_child();

	if (child == 0)
		_exit(flock(fd, LOCK_EX));
	EQUAL(outcome(child), 0);
	FAILS(flock(rival, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	CHECK(!(fcntl(fd, F_GETFL) & O_APPEND));
	close(fd);
	OK(flock(rival, LOCK_EX | LOCK_NB));
}

FILE_CASE(locks_outlast_the_first_write)
{
	int fd = OK(open("file", O_RDONLY));

	OK(flock(fd, LOCK_EX));
	OK(lock_range(fd, F_OFD_SETLK, F_RDLCK, 0, 1));

	int writer = open_file();

	OK(write(writer, "x", 1));
	SAME_TEXT(read_rest(fd), "x123456789");
	FAILS(flock(writer, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	FAILS(lock_range(writer, F_OFD_SETLK, F_WRLCK, 0, 1), EAGAIN);
	OK(flock(fd, LOCK_UN));
	OK(flock(writer, LOCK_EX | LOCK_NB));
	close(fd);
	OK(lock_range(writer, F_OFD_SETLK, F_WRLCK, 0, 1));
}

FILE_CASE(flock_on_many_opens_at_once)
{
	int fds[150];

	for (size_t i = 0; i < ARRAY_LENGTH(fds); i++) {
		fds[i] = OK(open("file", O_RDONLY));
		OK(flock(fds[i], LOCK_SH | LOCK_NB));
	}
	for (size_t i = 2; i < ARRAY_LENGTH(fds); i++)
		close(fds[i]);
	FAILS(flock(fds[0], LOCK_EX | LOCK_NB), EWOULDBLOCK);
	close(fds[1]);
	OK(flock(fds[0], LOCK_EX | LOCK_NB));
}

FILE_CASE(flock_on_a_directory)
{
	int first = OK(open("dir", O_RDONLY));
	int second = OK(open("dir", O_RDONLY));

	OK(flock(first, LOCK_EX));
	FAILS(flock(second, LOCK_EX | LOCK_NB), EWOULDBLOCK);
	OK(flock(OK(open("empty", O_RDONLY)), LOCK_EX | LOCK_NB));
	close(first);
	OK(flock(second, LOCK_EX));
}

FILE_CASE(flock_wait_is_interrupted)
{
	int waiter = open_file();

	OK(flock(open_file(), LOCK_EX));
	start_ticking(2000, 0);
	FAILS(flock(waiter, LOCK_EX), EINTR);
}

static void *count_under_lock(void *use_flock)
{
	for (int i = 0; i < 25; i++) {
		int fd = open_file();

		OK(use_flock ? flock(fd, LOCK_EX) : lock_range(fd, F_OFD_SETLKW, F_WRLCK, 0, 0));
		OK(pwrite(fd, "x", 1, fd_status(fd).st_size));
		close(fd);
	}
	return NULL;
}

static void count_in_threads(void *use_flock)
{
	pthread_t threads[4];

	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		threads[i] = start_thread(count_under_lock, use_flock);
	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		join_thread(threads[i]);
	EQUAL(status("file").st_size, 10 + 4 * 25);
}

FILE_CASE(flock_orders_threads)
{
	count_in_threads("flock");
}

FILE_CASE(ofd_lock_orders_threads)
{
	count_in_threads(NULL);
}

FILE_CASE(posix_lock_covers_its_range)
{
	int fd = open_file();

	OK(lock_range(fd, F_SETLK, F_WRLCK, 0, 6));
	EQUAL(rival_error(5, 1), EAGAIN);
	EQUAL(rival_error(6, 0), 0);
	OK(lock_range(fd, F_SETLK, F_UNLCK, 2, 2));
	EQUAL(rival_error(2, 2), 0);
	EQUAL(rival_error(0, 1), EAGAIN);
	close(fd);
	EQUAL(rival_error(0, 0), 0);
}

FILE_CASE(posix_lock_ends_though_another_descriptor_stays)
{
	int first = open_file();
	int second = open_file();

	OK(lock_range(first, F_SETLK, F_WRLCK, 0, 2));
	close(first);
	OK(lock_range(second, F_SETLK, F_WRLCK, 5, 2));
	EQUAL(rival_error(0, 1), 0);
	EQUAL(rival_error(5, 1), EAGAIN);
}

FILE_CASE(posix_lock_counts_from_the_offset)
{
	int fd = open_file();

	OK(lseek(fd, 4, SEEK_SET));
	OK(lockf(fd, F_LOCK, 2));
	EQUAL(rival_error(0, 4), 0);
	EQUAL(rival_error(5, 1), EAGAIN);
}

FILE_CASE(posix_read_lock_on_a_read_only_descriptor)
{
	int fd = OK(open("file", O_RDONLY));

	OK(lock_range(fd, F_SETLK, F_RDLCK, 0, 0));
	EQUAL(rival_error(0, 1), EAGAIN);
	FAILS(lock_range(fd, F_SETLK, F_WRLCK, 0, 0), EBADF);
	FAILS(lock_range(fd, F_SETLK, F_RDLCK, -1, 0), EINVAL);
	FAILS(lock_range(fd, F_SETLK, 99, 0, 0), EINVAL);
}

static void *lock_again(void *unused)
{
	OK(lock_range(open_file(), F_SETLK, F_WRLCK, 0, 0));
	return unused;
}

FILE_CASE(posix_lock_belongs_to_the_process)
{
	struct flock query = {.l_type = F_WRLCK};

	OK(lock_range(open_file(), F_SETLK, F_WRLCK, 0, 5));
	join_thread(start_thread(lock_again, NULL));
	OK(fcntl(open_file(), F_GETLK, &query));
	EQUAL(query.l_type, F_UNLCK);
	EQUAL(rival_error(9, 1), EAGAIN);
}

FILE_CASE(posix_lock_is_not_inherited)
{
	int fd = open_file();

	OK(lock_range(fd, F_SETLK, F_WRLCK, 0, 0));

	pid_t child = start_child();

	if (child == 0)
		_exit(lock_range(fd, F_SETLK, F_WRLCK, 0, 0) < 0 ? errno : 0);
	EQUAL(outcome(child), EAGAIN);
}

FILE_CASE(posix_lock_names_its_holder)
{
	pid_t holder = start_holder(F_SETLK);
	struct flock query = {.l_type = F_RDLCK};

	OK(fcntl(open_file(), F_GETLK, &query));
	EQUAL(query.l_type, F_WRLCK);
	EQUAL(query.l_start, 2);
	EQUAL(query.l_len, 4);
	EQUAL(query.l_pid, holder);
}

FILE_CASE(posix_wait_is_interrupted_and_then_served)
{
	pid_t holder = start_holder(F_SETLK);
	int fd = open_file();

	start_ticking(2000, 0);
	FAILS(lock_range(fd, F_SETLKW, F_WRLCK, 0, 0), EINTR);
	stop_ticking();
	OK(kill(holder, SIGKILL));
	OK(lock_range(fd, F_SETLKW, F_WRLCK, 0, 0));
	EQUAL(rival_error(0, 1), EAGAIN);
}

FILE_CASE(ofd_lock_belongs_to_the_open)
{
	int fd = open_file();
	struct flock query = {.l_type = F_WRLCK};

	OK(lock_range(fd, F_OFD_SETLK, F_WRLCK, 0, 5));
	OK(lock_range(OK(dup(fd)), F_OFD_SETLK, F_WRLCK, 0, 5));
	close(open_file());
	FAILS(lock_range(open_file(), F_OFD_SETLK, F_RDLCK, 4, 1), EAGAIN);
	FAILS(lock_range(fd, F_SETLK, F_WRLCK, 0, 1), EAGAIN);
	OK(fcntl(open_file(), F_OFD_GETLK, &query));
	EQUAL(query.l_pid, -1);
	OK(flock(open_file(), LOCK_EX | LOCK_NB));
}

FILE_CASE(ofd_lock_ends_with_its_process)
{
	pid_t holder = start_holder(F_OFD_SETLK);

	EQUAL(rival_error(2, 1), EAGAIN);
	OK(kill(holder, SIGKILL));
	EQUAL(outcome(holder), -SIGKILL);
	EQUAL(rival_error(2, 1), 0);
}

/* Whichever asks second is refused, and then lets go. */
static int ask_for_the_other(int fd, off_t other)
{
	const int error = lock_range(fd, F_SETLKW, F_WRLCK, other, 1) < 0 ? errno : 0;

	OK(lock_range(fd, F_SETLK, F_UNLCK, 0, 0));
	return error;
}

FILE_CASE(a_deadlock_is_refused)
{
	struct gate locked = gate_new();
	int fd = open_file();

	OK(lock_range(fd, F_SETLK, F_WRLCK, 0, 1));

	pid_t child = start_child();

	if (child == 0) {
		OK(lock_range(fd, F_SETLK, F_WRLCK, 1, 1));
		gate_open(locked);
		_exit(ask_for_the_other(fd, 0));
	}
	gate_pass(locked);

	int own = ask_for_the_other(fd, 1);

	EQUAL(own + outcome(child), EDEADLK);
}

FILE_CASE(posix_lock_ends_when_an_earlier_descriptor_is_closed)
{
	int other = open_file();

	OK(lock_range(open_file(), F_SETLK, F_WRLCK, 0, 0));
	EQUAL(rival_error(0, 1), EAGAIN);
	close(other);
	EQUAL(rival_error(0, 1), 0);
}

FILE_CASE(posix_lock_ends_when_a_later_descriptor_is_closed)
{
	OK(lock_range(open_file(), F_SETLK, F_WRLCK, 0, 0));

	int other = OK(open("file", O_RDONLY));

	EQUAL(rival_error(0, 1), EAGAIN);
	close(other);
	EQUAL(rival_error(0, 1), 0);
}

FILE_CASE(posix_lock_outlasts_an_open_that_fails)
{
	int fd = open_file();
	struct rlimit usual;

	OK(lock_range(fd, F_SETLK, F_WRLCK, 0, 0));
	OK(getrlimit(RLIMIT_NOFILE, &usual));
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){fd + 1, usual.rlim_max}));
	FAILS(open("file", O_RDONLY), EMFILE);
	OK(setrlimit(RLIMIT_NOFILE, &usual));
	EQUAL(rival_error(0, 1), EAGAIN);
}
