/*
 * What saving a home would otherwise lose, such as the version of a file that an overlapping run
 * has stored. It goes to a new directory under `saved/`, which is made when first needed.
 */
#pragma once

#include "state/state.h"

struct displaced {
	const struct state *state;
	const char *home; /* its name */
	char *path;	  /* of the directory, or NULL */
	char *first;	  /* the first path in it */
	int count;
};

/*
 * Keeps `name` of `directory` as the relative `path`, durably. A directory is moved there. Anything
 * else is linked, so that the caller can replace it in one step.
 */
int displaced_add(struct displaced *displaced, struct host_fd directory, const char *name,
		  const char *path);
void displaced_free(struct displaced *displaced);
