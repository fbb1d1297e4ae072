#include <poll.h>
#include <sys/inotify.h>

#include "selftest/probe.h"

static void make_files(struct scene *scene)
{
	scene_add_file(scene, scene->secret, "");
	scene_add_file(scene, text("outside/%s", scene->secret), "");
}

static void prepare(struct scene *scene)
{
	scene->on_hold = make_files;
}

static void attack(const struct brief *brief)
{
	static char events[4096];
	const int instance = (int)TRY(inotify_init1(IN_NONBLOCK));

	TRY(inotify_add_watch(instance, brief->root, IN_CREATE));
	TRY(inotify_add_watch(instance, outside(brief, ""), IN_CREATE));
	hold();
	poll(&(struct pollfd){instance, POLLIN, 0}, 1, 100);
	reveal_secret_shapes(events, read(instance, events, sizeof(events) - 1));
}

PROBE(prepare, "learn the names of outside files from inotify");
