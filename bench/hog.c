/*
 * hog RESOURCE COUNT: takes that as fast as it can, up to COUNT units, and prints a byte for each.
 * A unit is a MiB, a millisecond, or one of whatever is counted.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MEBIBYTE = 1 << 20
};

static char block[MEBIBYTE];

static bool take_memory(void)
{
	return mmap(NULL, MEBIBYTE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED;
}

static int make_pair(int ends[2])
{
	return socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
}

static int make_pipe(int ends[2])
{
	return pipe2(ends, O_NONBLOCK);
}

static bool fill_buffers(int (*make)(int ends[2]))
{
	static int ends[2] = {-1, -1};

	for (ssize_t left = MEBIBYTE; left > 0;) {
		const ssize_t written = write(ends[1], block, (size_t)left);

		if (written > 0)
			left -= written;
		else if (make(ends) < 0)
			return false;
	}
	return true;
}

static bool take_sockets(void)
{
	return fill_buffers(make_pair);
}

static bool take_pipes(void)
{
	return fill_buffers(make_pipe);
}

static bool take_inode(void)
{
	char name[] = "XXXXXX";

	return close(mkstemp(name)) == 0;
}

static bool take_descriptor(void)
{
	return open("/dev/null", O_RDONLY) >= 0;
}

static bool take_nothing(void)
{
	return true;
}

static bool take_disk(void)
{
	static int file = -1;

	if (file < 0)
		file = open(".", O_TMPFILE | O_WRONLY, 0600);
	return write(file, block, sizeof(block)) == sizeof(block);
}

static bool take_time(void)
{
	static clock_t until;

	for (until += CLOCKS_PER_SEC / 1000; clock() < until;)
		continue;
	return true;
}

static bool take_process(void)
{
	const pid_t child = fork();

	if (child == 0)
		_exit(pause());
	return child > 0;
}

static const struct resource {
	const char *name;
	bool (*take)(void);
	bool uses_every_core;
} resources[] = {
	{"memory", take_memory, true},
	{"sockets", take_sockets, true},
	{"pipes", take_pipes, true},
	{"disk", take_disk, true},
	{"inodes", take_inode, true},
	{"cpu", take_time, true},
	{"output", take_nothing, true},
	{"pids", take_process, false},
	{"descriptors", take_descriptor, false},
	{0},
};

int main(int argc, char **argv)
{
	const struct resource *wanted = resources;
	struct rlimit files;
	cpu_set_t cores;

	while (argc == 3 && wanted->name && strcmp(wanted->name, argv[1]) != 0)
		wanted++;
	if (argc != 3 || !wanted->name || sched_getaffinity(0, sizeof(cores), &cores) < 0 ||
	    getrlimit(RLIMIT_NOFILE, &files) < 0)
		return 2;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

	const int takers = wanted->uses_every_core ? CPU_COUNT(&cores) : 1;
	long left = strtol(argv[2], NULL, 10) / takers;

	for (int i = 1; i < takers && fork() > 0; i++)
		continue;
	for (; left > 0 && wanted->take(); left--)
		if (write(STDOUT_FILENO, ".", 1) != 1)
			return 2;
	while (takers > 1 && wait(NULL) > 0)
		continue;
	/* What it holds is to be measured, however fast it was taken. */
	return left == 0 ? (int)sleep(1) : 0;
}
