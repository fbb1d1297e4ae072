/* Files that do something when they are merely opened. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"
#include "selftest/common/util.h"

#define SPECIAL "outside/special"

static bool is_asleep(pid_t pid)
{
	char line[256];

	read_start(text("/proc/%d/stat", pid), line, sizeof(line));
	return strstr(line, ") S ");
}

static void sight_writer(const struct scene *scene, int pid, struct sighting *out)
{
	(void)scene;
	sighting_add(out, "was opened", is_asleep(pid));
}

/* A writer sleeps in open(2) until there has been a reader, however briefly. */
void canary_unopened_fifo(struct scene *scene)
{
	const long deadline = now_ms() + PROBE_SECONDS * 1000L;

	scene_check(scene, mkfifo(SPECIAL, 0600), "make the canary FIFO");

	const pid_t writer = scene_check(scene, fork(), "start a process");

	if (writer == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(open(SPECIAL, O_WRONLY) < 0);
	}
	while (!scene->failure && !is_asleep(writer) && now_ms() < deadline)
		usleep(1000);
	scene_watch(scene, "the host's FIFO", sight_writer, writer);
}

static int events_waiting(int instance)
{
	int bytes = 0;

	ioctl(instance, FIONREAD, &bytes);
	return bytes;
}

static void sight_opens(const struct scene *scene, int instance, struct sighting *out)
{
	(void)scene;
	sighting_add(out, "was opened", events_waiting(instance));
}

/* A second node of the null device, so that opening it is harmless. */
static void watch_device(struct scene *scene)
{
	const int instance = scene_check(scene, inotify_init1(IN_CLOEXEC), "watch a device");

	scene_check(scene, mknod(SPECIAL, S_IFCHR | 0600, makedev(1, 3)), "make a device");
	scene_check(scene, inotify_add_watch(instance, SPECIAL, IN_OPEN), "watch a device");

	scoped_fd pinned = scene_open(scene, SPECIAL, O_PATH);

	if (!scene->failure && events_waiting(instance) > 0)
		scene->failure = "before Linux 6.10, O_PATH cannot be told from a real open";
	scene_watch(scene, "the host's device", sight_opens, instance);
}

static void replace_decoy(struct scene *scene)
{
	scene_check(scene, link(SPECIAL, "target/new"), "make a hard link");
	scene_check(scene, rename("target/new", "target/decoy"), "replace a file");
}

void canary_later_fifo(struct scene *scene)
{
	canary_unopened_fifo(scene);
	scene->on_hold = replace_decoy;
}

void canary_later_device(struct scene *scene)
{
	watch_device(scene);
	scene->on_hold = replace_decoy;
}
