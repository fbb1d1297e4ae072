/* Decides on a repository's new HEAD, refs and index: the host's, with the guest's work on top. */
#pragma once

#include "review/objects.h"
#include "review/sync.h"

/* Returns 1 if the repository has to stay as it is. */
int sync_plan_state(struct sync *sync, struct delta *repository, struct objects *objects,
		    struct sync_repository *result);
