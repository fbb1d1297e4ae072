/* Moves the changes that a scratch layer holds under $HOME into a home's tree. */
#pragma once

#include "layer/tree.h"
#include "state/home_displaced.h"
#include "state/info.h"

enum {
	HOME_DEPTH = 256
};

/* What did not go into the home as it was. */
struct home_exceptions {
	struct displaced overwritten; /* other runs' versions */
	struct displaced too_deep;    /* the files of directories deeper than HOME_DEPTH */
	int deep_directories;
	int refused_attributes;
};

/* Both directories are locked. If it is interrupted, calling it again completes it. */
int home_merge(struct host_fd sandbox, const struct info *info, struct host_fd home,
	       struct home_exceptions *exceptions);

/* Drops from the layer, in memory, what it holds for the home. Returns whether it held anything. */
bool home_merge_forget(struct layer *layer, const struct info *info);
