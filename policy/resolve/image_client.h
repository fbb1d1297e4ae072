/* The launcher's side of --image. */
#pragma once

#include "policy/policy.h"
#include "protocol/image_owners.h"
#include "state/image_stamp.h"
#include "state/state.h"

/*
 * Has the image verified and unpacked, unless its stamp holds. It cannot be removed while `hold` is
 * open.
 */
int image_open(const struct state *state, const struct policy *policy, struct image_stamp *stamp,
	       struct host_fd *hold, struct problem *problem);

/* The directory that stands for its `/`. The caller frees it. */
char *image_root(const struct state *state, const struct image_stamp *stamp);

/* If `reference` is a root directory, which is shown where it lies: its path, with no links. */
char *image_find_directory(const char *reference);

/* Returns how many there are in the image that `hold` is of. The caller frees them. */
size_t image_read_owners(struct host_fd hold, struct image_owner **out);
