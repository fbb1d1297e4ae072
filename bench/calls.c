/* Prints the microseconds that each of a few calls takes. Run it in an empty, writable directory.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/scoped.h"

#define SYSTEM_FILE "/usr/include/stdio.h"

static long do_stat(void)
{
	return stat(SYSTEM_FILE, &(struct stat){0});
}

static long do_stat_written(void)
{
	return stat("written", &(struct stat){0});
}

static long do_failing_open(void)
{
	return open(SYSTEM_FILE ".missing", O_RDONLY) < 0 ? 0 : -1;
}

static long do_open(void)
{
	return close(open(SYSTEM_FILE, O_RDONLY));
}

static long do_create(void)
{
	return close(creat("new", 0644)) | unlink("new");
}

static long do_getppid(void)
{
	return getppid();
}

static long do_fork(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	return waitpid(child, NULL, 0);
}

static double microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(void)
{
	static const struct {
		const char *name;
		long (*make)(void);
		int count;
	} calls[] = {
		{"a passed call", do_getppid, 200000},
		{"stat", do_stat, 20000},
		{"stat of a written file", do_stat_written, 20000},
		{"open that fails", do_failing_open, 20000},
		{"open and close", do_open, 5000},
		{"creat, close and unlink", do_create, 2000},
		{"fork, exit and wait", do_fork, 500},
	};

	close(creat("written", 0644));
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		double start = microseconds();

		for (int done = 0; done < calls[i].count; done++) {
			if (calls[i].make() < 0) {
				perror(calls[i].name);
				return 1;
			}
		}
		printf("%s\t%f\n", calls[i].name, (microseconds() - start) / calls[i].count);
	}
	return unlink("written") < 0;
}
