/*
 * hog memory|disk|cpu|pids COUNT: takes that as fast as it can, up to COUNT units, and prints a
 * byte for each. A unit is a MiB, a millisecond or a process. All but the last use every core.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MEBIBYTE = 1 << 20
};

static bool take_memory(void)
{
	return mmap(NULL, MEBIBYTE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED;
}

static bool take_disk(void)
{
	static char block[MEBIBYTE];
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

int main(int argc, char **argv)
{
	cpu_set_t cores;

	if (argc != 3 || sched_getaffinity(0, sizeof(cores), &cores) < 0)
		return 2;

	bool (*take)(void) = strcmp(argv[1], "memory") == 0 ? take_memory
			     : strcmp(argv[1], "disk") == 0 ? take_disk
			     : strcmp(argv[1], "cpu") == 0  ? take_time
							    : take_process;
	const int takers = take == take_process ? 1 : CPU_COUNT(&cores);

	for (int i = 1; i < takers && fork() > 0; i++)
		continue;
	for (long left = strtol(argv[2], NULL, 10) / takers; left > 0 && take(); left--)
		if (write(STDOUT_FILENO, ".", 1) != 1)
			return 2;
	while (takers > 1 && wait(NULL) > 0)
		continue;
	return 0;
}
