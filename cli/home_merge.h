/* Moves the changes that a scratch layer holds under $HOME into a home's tree. */
#pragma once

#include "cli/info.h"

enum {
	HOME_DEPTH = 256
};

/*
 * Both directories are locked. If it is interrupted, calling it again completes it. Returns how
 * many directories were left out for lying deeper than HOME_DEPTH.
 */
int home_merge(struct host_fd sandbox, const struct info *info, struct host_fd home);
