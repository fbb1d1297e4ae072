#include "launcher/host/settings.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/fd.h"
#include "base/scoped.h"

/* The number after `label` in a file of /proc, or 0. */
static int read_number(const char *path, const char *label)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;

	if (host_fd_open(path, O_RDONLY, &file) < 0 || host_fd_read_all(file, 1 << 20, &text) < 0)
		return 0;

	const char *found = strstr(text, label);

	return found ? (int)strtol(found + strlen(label), NULL, 10) : 0;
}

void host_read_settings(struct host_settings *out)
{
	struct utsname names = {0};

	uname(&names);
	*out = (struct host_settings){
		.yama_scope = read_number("/proc/sys/kernel/yama/ptrace_scope", ""),
		.memfd_noexec = read_number("/proc/sys/vm/memfd_noexec", ""),
		.traced = read_number("/proc/self/status", "\nTracerPid:") != 0,
		.wsl = strcasestr(names.release, "microsoft") != NULL,
	};
	snprintf(out->release, sizeof(out->release), "%s", names.release);
}
