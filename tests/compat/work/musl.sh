#!/usr/bin/env bash
# A static musl program, whose C library makes other calls than glibc does.
set -euo pipefail

cat >main.c <<'END'
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *unused)
{
	char *arguments[] = {"sh", "-c", "exit 7", NULL};
	int status;
	pid_t child;

	if (posix_spawnp(&child, "sh", NULL, NULL, arguments, NULL) == 0 && wait(&status) == child)
		printf("child %d\n", WEXITSTATUS(status));
	return unused;
}

int main(void)
{
	pthread_t thread;
	struct stat status;
	int ends[2];

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	printf("pipe %d\n", pipe(ends));
	printf("chmod %d\n", fchmodat(AT_FDCWD, "main.c", 0640, AT_SYMLINK_NOFOLLOW));
	fstat(open("main.c", O_PATH), &status);
	printf("mode %o\n", status.st_mode);
	puts(strrchr(realpath("/proc/self/exe", NULL), '/'));
}
END

musl-gcc -static -o main main.c
./main
