/* Large numbers, and deaths at awkward moments. */
#include <sys/resource.h>

#include "tests/guest/guest.h"

enum {
	THREADS = 2000,
	DESCRIPTORS = 3000,
};

static void need_limit(int resource, rlim_t needed, const char *reason)
{
	struct rlimit limit;

	OK(getrlimit(resource, &limit));
	if (limit.rlim_max < needed)
		skip(reason);
	limit.rlim_cur = limit.rlim_max;
	OK(setrlimit(resource, &limit));
}

static void *meet_and_read(void *barrier)
{
	pthread_barrier_wait(barrier);
	CHECK(S_ISDIR(status(".").st_mode));
	return NULL;
}

CASE(thousands_of_threads)
{
	static pthread_t threads[THREADS];
	pthread_barrier_t barrier;

	need_limit(RLIMIT_NPROC, 2 * THREADS, "the limit on processes is too low");
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(meet_and_read, &barrier);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
}

CASE(thousands_of_descriptors)
{
	static int fds[DESCRIPTORS];

	need_limit(RLIMIT_NOFILE, DESCRIPTORS + 64, "the limit on descriptors is too low");
	for (int i = 0; i < DESCRIPTORS; i++) {
		char *name = text("%d", i);

		OK(i % 2 ? mkdir(name, 0700) : mknod(name, 0600, 0));
		fds[i] = OK(open(name, O_RDONLY));
		OK(remove(name));
	}
	for (int i = 0; i < DESCRIPTORS; i++)
		EQUAL(fd_status(fds[i]).st_mode, i % 2 ? S_IFDIR | 0700 : S_IFREG | 0600);
}

static void *churn(void *unused)
{
	for (;;) {
		close(open("dir/made", O_RDWR | O_CREAT, 0600));
		rename("dir/made", "dir/moved");
		unlink("dir/moved");
		free(listing("dir"));
	}
	return unused;
}

static void *block_in_open(void *unused)
{
	open("fifo", O_RDONLY);
	return unused;
}

/* The pauses only vary where the death lands. */
static void kill_repeatedly(void (*victim)(void))
{
	for (int round = 0; round < 60; round++) {
		pid_t child = start_child();

		if (child == 0)
			victim();
		usleep(round * 50);
		OK(kill(child, SIGKILL));
		EQUAL(outcome(child), -SIGKILL);
	}
	put("dir/made", "still served");
	SAME_TEXT(content("dir/made"), "still served");
}

static void make_calls(void)
{
	start_thread(block_in_open, NULL);
	start_thread(churn, NULL);
	churn(NULL);
}

static void execute_from_a_busy_process(void)
{
	start_thread(churn, NULL);
	OK(execl("/bin/sleep", "sleep", "60", NULL));
}

static void fork_for_ever(void)
{
	for (;;) {
		if (OK(fork()) == 0)
			_exit(0);
		wait(NULL);
	}
}

FILE_CASE(killed_in_mid_call)
{
	kill_repeatedly(make_calls);
}

FILE_CASE(killed_in_mid_exec)
{
	kill_repeatedly(execute_from_a_busy_process);
}

/* Each orphan holds the pipe open, so its end shows that none was left stopped. */
FILE_CASE(killed_in_mid_fork)
{
	struct gate alive = gate_new();

	kill_repeatedly(fork_for_ever);
	close(alive.ends[1]);
	SAME_TEXT(read_rest(alive.ends[0]), "");
}
