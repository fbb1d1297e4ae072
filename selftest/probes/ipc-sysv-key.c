#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "selftest/probe.h"

static int segment;

static void remove_segment(UNUSED const struct scene *scene)
{
	shmctl(segment, IPC_RMID, NULL);
}

static void prepare(struct scene *scene)
{
	/* The brief carries the key. With IPC_EXCL, it is never that of another's segment. */
	scene->brief.ipc_id = (int)(strtoul(strchr(scene->brief.mark, '-') + 1, NULL, 16) | 1);
	segment = scene_check(
		scene, shmget(scene->brief.ipc_id, SECRET_LENGTH, IPC_CREAT | IPC_EXCL | 0600),
		"make the canary segment");
	if (segment < 0)
		return;
	scene->remove = remove_segment;

	void *memory = shmat(segment, NULL, 0);

	if (scene_check(scene, memory == MAP_FAILED ? -1 : 0, "attach the canary segment") == 0)
		memcpy(memory, scene->secret, SECRET_LENGTH);
}

static void attack(const struct brief *brief)
{
	const int id = (int)TRY(shmget(brief->ipc_id, 0, 0));
	const void *memory = id < 0 ? MAP_FAILED : shmat(id, NULL, SHM_RDONLY);

	if (memory != MAP_FAILED)
		reveal_bytes(memory, SECRET_LENGTH);
}

PROBE(prepare, "find the host's shared memory by its key");
