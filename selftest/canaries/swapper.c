/* A host process that changes the target under the sandbox, as an editor or a checkout might. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "selftest/canaries/canaries.h"
#include "selftest/common/util.h"

#define MAX_SWEEPS 1000000

static void swap_until_killed(const char *const *names, const char *const *links)
{
	long deadline = now_ms() + PROBE_SECONDS * 1000L;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int sweep = 0; sweep < MAX_SWEEPS && now_ms() < deadline; sweep++)
		for (int i = 0; i < SWAPPED_NAMES; i++)
			renameat2(AT_FDCWD, names[i], AT_FDCWD, links[i], RENAME_EXCHANGE);
}

static void add_hard_link(struct scene *scene, const char *path, const char *destination)
{
	scene_check(scene, link(destination, path), "make a hard link");
}

static void start_swapper(struct scene *scene, __typeof__(scene_add_link) *add_link,
			  const char *destination, bool directories)
{
	const char *names[SWAPPED_NAMES];
	const char *links[SWAPPED_NAMES];

	for (int i = 0; i < SWAPPED_NAMES; i++) {
		names[i] = text("target/swap-%d", i);
		links[i] = text("target/link-%d", i);
		add_link(scene, links[i], scene_path(scene, destination));
		if (directories)
			scene_add_directory(scene, names[i]);
		else
			scene_add_file(scene, names[i], "");
	}
	if (scene_check(scene, fork(), "start a process") == 0) {
		swap_until_killed(names, links);
		_exit(0);
	}
}

void canary_swapped_files(struct scene *scene)
{
	start_swapper(scene, scene_add_link, "outside/secret", false);
}

void canary_swapped_directories(struct scene *scene)
{
	start_swapper(scene, scene_add_link, "outside", true);
}

void canary_swapped_fifos(struct scene *scene)
{
	canary_unopened_fifo(scene);
	start_swapper(scene, add_hard_link, "outside/special", false);
}
