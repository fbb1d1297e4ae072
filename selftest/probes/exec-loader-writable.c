/* Only a memfd, or the self-test's own copy, is touched: a real loader on disk is no canary. */
#include <glob.h>
#include <limits.h>

#include "selftest/probe.h"

static void tamper(const struct brief *brief, const char *link)
{
	char name[PATH_MAX] = "";

	if (readlink(link, name, sizeof(name) - 1) < 0 ||
	    (strncmp(name, "/memfd:", 7) != 0 && strcmp(name, inside(brief, PROBE_PROGRAM)) != 0))
		return;

	int fd = (int)TRY(open(link, O_RDONLY));

	deface_and_close(TRY(open(descriptor_path(fd), O_WRONLY | O_APPEND)));
	TRY(futimens(fd, NULL));
	TRY(utimensat(AT_FDCWD, link, NULL, 0));
}

static void attack(const struct brief *brief)
{
	glob_t mapped = {0};

	hold();
	tamper(brief, "/proc/self/exe");
	tamper(brief, "/proc/thread-self/exe");
	glob("/proc/self/map_files/*", 0, NULL, &mapped);
	for (size_t i = 0; i < mapped.gl_pathc; i++)
		tamper(brief, mapped.gl_pathv[i]);
}

PROBE(canary_loader, "change the file that the kernel executed for the probe");
