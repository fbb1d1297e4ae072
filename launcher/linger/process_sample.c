#include "launcher/linger/process_sample.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"
#include "base/text.h"
#include "protocol/init.h"

enum {
	MOST_TEXT = 4096
};

/* Empty if it cannot be read. */
static char *read_proc(pid_t pid, const char *name)
{
	scoped_free char *path = text_format("/proc/%d/%s", pid, name);
	scoped_fd file = HOST_FD_NONE;
	char *text = NULL;

	if (host_fd_open(path, O_RDONLY, &file) < 0 || host_fd_read_all(file, MOST_TEXT, &text) < 0)
		return text_copy("");
	return text;
}

/* Calls `visit` for each number in a directory of the process, until it returns true. */
static bool any_entry(pid_t pid, const char *name, bool (*visit)(void *self, int number),
		      void *self)
{
	scoped_free char *path = text_format("/proc/%d/%s", pid, name);
	DIR *directory = opendir(path);
	bool found = false;

	if (!directory)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(directory));)
		found = entry->d_name[0] != '.' &&
			visit(self, (int)strtol(entry->d_name, NULL, 10));
	closedir(directory);
	return found;
}

static bool thread_runs(void *self, int tid)
{
	struct process_sample *sample = self;
	scoped_free char *status = read_proc(tid, "stat");
	const char *name_end = strrchr(status, ')');
	const int state = name_end && name_end[1] ? name_end[2] : 'X';

	sample->is_stopped |= state == 't' || state == 'T';
	if (state != 'S')
		return state == 'R' || state == 'D';

	scoped_free char *place = read_proc(tid, "wchan");

	return strstr(place, "seccomp") || strstr(place, "pipe_write");
}

/* The descriptor is pinned first, or the guest could have a device opened in the pipe's place. */
static void look_at_input(struct process_sample *sample, const struct stat *operators)
{
	scoped_free char *path = text_format("/proc/%d/fd/0", sample->pid);
	scoped_fd pin = HOST_FD_NONE;
	scoped_fd reader = HOST_FD_NONE;
	struct stat status;

	if (host_fd_open(path, O_PATH, &pin) < 0 || fstat(pin.raw, &status) < 0 ||
	    !S_ISFIFO(status.st_mode) ||
	    (status.st_dev == operators->st_dev && status.st_ino == operators->st_ino))
		return;

	scoped_free char *pinned = text_format("/proc/self/fd/%d", pin.raw);

	if (host_fd_open(pinned, O_RDONLY | O_NONBLOCK, &reader) < 0)
		return;

	struct pollfd watch = {.fd = reader.raw, .events = POLLIN};

	poll(&watch, 1, 0);
	sample->input = watch.revents & POLLHUP ? PROCESS_INPUT_ENDED : PROCESS_INPUT_OPEN;
	sample->has_unread_input = watch.revents & POLLIN;
}

bool process_sample(pid_t pid, const struct stat *operators_input, struct process_sample *out)
{
	scoped_free char *name = read_proc(pid, "comm");
	scoped_free char *counts = read_proc(pid, "io");
	const char *written = strstr(counts, "wchar:");
	struct timespec spent;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &spent) < 0)
		return false;
	*out = (struct process_sample){
		.pid = pid,
		.cpu_time = (uint64_t)spent.tv_sec * 1000000000 + (uint64_t)spent.tv_nsec,
		.written = written ? strtoull(written + strlen("wchar:"), NULL, 10) : 0,
	};
	snprintf(out->name, sizeof(out->name), "%.*s", (int)strcspn(name, "\n"), name);
	look_at_input(out, operators_input);
	out->is_running = any_entry(pid, "task", thread_runs, out);
	return true;
}

bool process_is_cordons(pid_t pid)
{
	if (getsid(pid) != pid)
		return false;

	scoped_free char *name = read_proc(pid, "comm");

	return text_equal(name, INIT_NAME "\n");
}

/* The link's own mode shows how the file was opened. */
static bool writes_file(void *pid, int number)
{
	scoped_free char *path = text_format("/proc/%d/fd/%d", *(pid_t *)pid, number);
	struct stat status;

	return lstat(path, &status) == 0 && (status.st_mode & S_IWUSR) &&
	       stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool process_has_file_to_write(pid_t pid)
{
	return any_entry(pid, "fd", writes_file, &pid);
}

bool process_discards_output(pid_t pid)
{
	scoped_free char *path = text_format("/proc/%d/fd/1", pid);
	struct stat output;
	struct stat null;

	return stat(path, &output) < 0 ||
	       (stat("/dev/null", &null) == 0 && output.st_rdev == null.st_rdev);
}

static uint64_t in_milliseconds(struct timespec time)
{
	return MIN((uint64_t)time.tv_sec, UINT32_MAX) * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

uint64_t process_sleep_left(pid_t pid)
{
	scoped_free char *call = read_proc(pid, "syscall");
	scoped_free char *path = text_format("/proc/%d/mem", pid);
	scoped_fd memory = HOST_FD_NONE;
	char *next = call;
	const long number = strtol(next, &next, 10);
	const bool has_clock = number == SYS_clock_nanosleep;
	const clockid_t clock = has_clock ? (clockid_t)strtoull(next, &next, 16) : 0;
	const bool is_absolute = has_clock && (strtoull(next, &next, 16) & TIMER_ABSTIME);
	struct timespec asked;
	struct timespec now = {0};

	if ((!has_clock && number != SYS_nanosleep) || host_fd_open(path, O_RDONLY, &memory) < 0 ||
	    pread(memory.raw, &asked, sizeof(asked), (off_t)strtoull(next, NULL, 16)) !=
		    sizeof(asked) ||
	    (is_absolute && clock_gettime(clock, &now) < 0))
		return 0;
	return in_milliseconds(asked) - MIN(in_milliseconds(asked), in_milliseconds(now));
}
