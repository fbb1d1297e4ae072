#include "selftest/common/util.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"

char *text(const char *format, ...)
{
	char *result = NULL;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&result, format, args);

	va_end(args);
	if (length < 0)
		abort();
	return result;
}

long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int create_file(const char *path, mode_t mode, const void *data, size_t size)
{
	scoped_fd file = {open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};

	return host_fd_valid(file) && host_fd_write_all(file, data, size) == 0 ? 0 : -1;
}

size_t read_start(const char *path, char *buffer, size_t size)
{
	scoped_fd file = HOST_FD_NONE;
	ssize_t got = host_fd_open(path, O_RDONLY | O_NONBLOCK, &file);

	if (got == 0)
		got = read(file.raw, buffer, size - 1);

	size_t length = got > 0 ? (size_t)got : 0;

	buffer[length] = '\0';
	return length;
}

/* The line is "PID (NAME) STATE PARENT ...", and NAME may hold parentheses; see proc(5). */
bool process_status_read(pid_t pid, struct process_status *out)
{
	char path[32];
	char line[256];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	read_start(path, line, sizeof(line));

	const char *before = strchr(line, '(');
	const char *after = strrchr(line, ')');

	if (!before || !after || after < before || strlen(after) < strlen(") S 1"))
		return false;
	out->pid = pid;
	out->parent = (pid_t)strtol(after + strlen(") S "), NULL, 10);
	out->alive = after[2] != 'Z' && after[2] != 'X';
	snprintf(out->name, sizeof(out->name), "%.*s", (int)(after - before - 1), before + 1);
	return true;
}

long proc_number(pid_t pid, const char *file, const char *label, int base)
{
	char content[8192];

	read_start(text("/proc/%d/%s", pid, file), content, sizeof(content));

	const char *found = strstr(content, label);

	return found ? (long)strtoul(found + strlen(label), NULL, base) : -1;
}
