#include "base/spawn.h"

#include <signal.h>
#include <spawn.h>

/* Each goes by way of a high number, since a source may be in another one's place. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, const struct host_fd sources[],
			       int count)
{
	int spare = count;
	int err = 0;

	for (int i = 0; i < count; i++)
		spare = sources[i].raw >= spare ? sources[i].raw + 1 : spare;
	for (int i = 0; i < count && err == 0; i++) {
		if (host_fd_valid(sources[i]))
			err = posix_spawn_file_actions_adddup2(actions, sources[i].raw, spare + i);
	}
	for (int i = 0; i < count && err == 0; i++)
		err = host_fd_valid(sources[i])
			      ? posix_spawn_file_actions_adddup2(actions, spare + i, i)
			      : posix_spawn_file_actions_addclose(actions, i);
	return err != 0 ? err : posix_spawn_file_actions_addclosefrom_np(actions, count);
}

int spawn_afresh(const char *path, const char *name, const struct host_fd descriptors[], int count,
		 pid_t *pid)
{
	char *const argv[] = {(char *)name, NULL};
	char *const no_environment[] = {NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;

	sigfillset(&all);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

	int err = arrange_descriptors(&actions, descriptors, count);

	if (err == 0)
		err = posix_spawn(pid, path, &actions, &attributes, argv, no_environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -err;
}
