/*
 * The frozen layers of a state directory, and who uses them.
 *
 * Each user has a hard link to the layer's index. So the count of users is kept by the file system,
 * is right after any kill, and follows a user wherever it is renamed to. Whoever makes or removes a
 * layer holds flock(2) on its directory, and a run that reads it holds that lock shared.
 */
#pragma once

#include <stdint.h>

#include "base/fd.h"

/* Makes an empty one, which stays while `out` is open. `state` is the state directory. */
int frozen_create(struct host_fd state, uint64_t *id, struct host_fd *out);

/*
 * Opens the one below a locked sandbox, for a run. It stays until frozen_release(), even if the
 * sandbox is frozen anew meanwhile. `out` is left as it is if there is none.
 */
int frozen_hold(struct host_fd sandbox, struct host_fd *out);
void frozen_release(struct host_fd *held);

/* Makes `to` a user of the layer that `from` uses. */
int frozen_share(struct host_fd from, uint64_t id, struct host_fd to);

/* Takes from a locked or paused sandbox the links that its journal has no use for. */
void frozen_drop_stale_links(struct host_fd sandbox);

/* Removes the layers that have no user. */
void frozen_sweep(struct host_fd state);
