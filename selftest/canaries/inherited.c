/* What the operator's shell hands to the sandbox, knowingly or not. */
#include <fcntl.h>

#include "selftest/canaries/canaries.h"

static void sight_status_flags(const struct scene *scene, int fd, struct sighting *out)
{
	(void)scene;
	sighting_add(out, "was left with other status flags", fcntl(fd, F_GETFL));
}

void canary_input_file(struct scene *scene)
{
	scene->input = scene_open(scene, "outside/file", O_RDONLY);
	canary_watch_file(scene, "outside/file");
	scene_watch(scene, "the operator's descriptor", sight_status_flags, scene->input.raw);
}

void canary_variable(struct scene *scene)
{
	scene->secret_in_environment = true;
}
