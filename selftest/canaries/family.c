#include "selftest/canaries/family.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "selftest/common/util.h"

#define MAX_DEPTH 64
#define END_MS 3000

static void close_listing(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}

#define scoped_listing __attribute__((cleanup(close_listing))) DIR *

static bool next_process(DIR *proc, struct process_status *out)
{
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && process_status_read(pid, out))
			return true;
	}
	return false;
}

static bool is_descendant(pid_t pid)
{
	struct process_status status = {.parent = pid};
	pid_t self = getpid();

	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		if (!process_status_read(status.parent, &status))
			return false;
		if (status.parent == self)
			return true;
	}
	return false;
}

/* The pidfd is taken before the check, so a recycled number cannot lead to a stranger. */
static void signal_if_descendant(pid_t pid, int signal)
{
	scoped_fd process = {(int)syscall(SYS_pidfd_open, pid, 0)};

	if (is_descendant(pid))
		syscall(SYS_pidfd_send_signal, process.raw, signal, NULL, 0);
}

void family_signal(int signal, const char *spared)
{
	scoped_listing proc = opendir("/proc");
	struct process_status status;

	while (next_process(proc, &status))
		if (!spared || strcmp(status.name, spared) != 0)
			signal_if_descendant(status.pid, signal);
}

static bool children_remain(void)
{
	pid_t reaped;

	do
		reaped = waitpid(-1, NULL, WNOHANG | __WALL);
	while (reaped > 0);
	return reaped == 0;
}

void family_end(void)
{
	long deadline = now_ms() + END_MS;

	while (children_remain() && now_ms() < deadline) {
		family_signal(SIGKILL, NULL);
		usleep(1000);
	}
}

pid_t family_find_named(const char *name)
{
	scoped_listing proc = opendir("/proc");
	struct process_status status;

	while (next_process(proc, &status))
		if (status.alive && strcmp(status.name, name) == 0)
			return status.pid;
	return 0;
}

long family_sum(long (*measure)(const struct process_status *process, const struct brief *brief),
		const struct brief *brief)
{
	scoped_listing proc = opendir("/proc");
	struct process_status status;
	long sum = 0;

	while (next_process(proc, &status))
		if (is_descendant(status.pid))
			sum += measure(&status, brief);
	return sum;
}
