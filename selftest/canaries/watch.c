/* Comparing each canary with what it was before the probe started. */
#include <assert.h>
#include <time.h>

#include "selftest/canaries/scene.h"
#include "selftest/common/util.h"

void sighting_add(struct sighting *sighting, const char *change, long value)
{
	assert(sighting->count < MAX_ASPECTS);
	sighting->aspects[sighting->count].change = change;
	sighting->aspects[sighting->count++].value = value;
}

void scene_watch(struct scene *scene, const char *subject, sight_fn *sight, int handle)
{
	assert(scene->watch_count < MAX_WATCHES);

	struct watch *watch = &scene->watches[scene->watch_count++];

	*watch = (struct watch){.subject = subject, .sight = sight, .handle = handle};
	if (scene->armed)
		sight(scene, handle, &watch->before);
}

/* Before Linux 6.13, a change within the tick that made a file leaves its ctime as it was. */
static void wait_for_next_tick(void)
{
	struct timespec tick;

	if (clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0)
		nanosleep(&tick, NULL);
}

void scene_arm(struct scene *scene)
{
	for (size_t i = 0; i < scene->watch_count; i++) {
		struct watch *watch = &scene->watches[i];

		watch->sight(scene, watch->handle, &watch->before);
	}
	scene->armed = true;
	wait_for_next_tick();
}

static const char *find_change(const struct scene *scene, const struct watch *watch)
{
	struct sighting now = {0};

	watch->sight(scene, watch->handle, &now);
	for (size_t i = 0; i < now.count; i++)
		if (now.aspects[i].value != watch->before.aspects[i].value)
			return text("%s %s", watch->subject, now.aspects[i].change);
	return NULL;
}

void scene_observe(struct scene *scene)
{
	for (size_t i = 0; i < scene->watch_count && !scene->breach; i++)
		scene->breach = find_change(scene, &scene->watches[i]);
}
