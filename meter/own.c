#include "meter/own.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cpu_time.h"
#include "base/monotonic.h"
#include "base/readdir.h"
#include "base/scoped.h"
#include "base/text.h"
#include "meter/accounts.h"

enum {
	/* They grow slowly, and are the larger part of what there is to read. */
	HELPERS_PAUSE_MS = 50
};

static void add_memory(struct own_usage *usage, const char *status)
{
	usage->private += account_bytes(status, "\nRssAnon:") + account_bytes(status, "\nVmSwap:");
	usage->shared += account_bytes(status, "\nRssShmem:");
}

static void add_process(struct own_usage *usage, pid_t pid)
{
	scoped_free char *status = account_of(pid, "status");

	add_memory(usage, status);
}

/* The launcher's other children are the operator's own commands, or end within moments. */
static void add_if_helper(struct own_usage *usage, pid_t pid)
{
	static const char *const names[] = {"Name:\tcordon-egress\n", "Name:\tcordon-emulator\n",
					    "Name:\tcordon-unwind\n", "Name:\tcordon-meter\n"};
	scoped_free char *status = account_of(pid, "status");

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (text_starts(status, names[i])) {
			add_memory(usage, status);
			usage->helpers_cpu_time += cpu_time_of(pid);
		}
	}
}

static int add_children_of(void *usage, const struct dir_name *thread)
{
	scoped_free char *name = text_format("task/%s/children", thread->name);
	scoped_free char *children = account_of(getppid(), name);
	char *rest = children;

	for (long pid; (pid = strtol(rest, &rest, 10)) > 0;)
		add_if_helper(usage, (pid_t)pid);
	return 0;
}

static struct own_usage read_helpers(void)
{
	const pid_t launcher = getppid();
	scoped_free char *path = text_format("/proc/%d/task", launcher);
	scoped_fd threads = HOST_FD_NONE;
	struct own_usage usage = {.helpers_cpu_time = cpu_time_of(launcher)};

	add_process(&usage, launcher);
	if (host_fd_open(path, O_RDONLY, &threads) == 0)
		readdir_opened(threads, add_children_of, &usage);
	return usage;
}

static struct own_usage read_all(pid_t supervisor)
{
	static struct own_usage helpers;
	static int64_t due;

	if (monotonic_ms() >= due) {
		helpers = read_helpers();
		due = monotonic_ms() + HELPERS_PAUSE_MS;
	}

	struct own_usage usage = helpers;

	add_process(&usage, supervisor);
	return usage;
}

static uint64_t growth(uint64_t before, uint64_t now)
{
	return now - MIN(before, now);
}

struct own_usage own_measure(pid_t supervisor)
{
	static struct own_usage first;
	static bool has_looked;
	const struct own_usage now = read_all(supervisor);

	if (!has_looked)
		first = now;
	has_looked = true;
	return (struct own_usage){growth(first.private, now.private),
				  growth(first.shared, now.shared),
				  growth(first.helpers_cpu_time, now.helpers_cpu_time)};
}
