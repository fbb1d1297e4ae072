/* One command's directory for temporary files. It is `tmp.WORD` in the sandbox's directory. */
#pragma once

#include "state/sandbox.h"

struct workspace {
	char *path;
	struct host_fd directory; /* none if it could not be made anywhere */
};

/* Where the state directory is read-only or nearly full, it is made in /tmp. */
struct workspace workspace_make(const struct sandbox *sandbox);
void workspace_remove(struct workspace *workspace);

/* Removes those that killed commands have left. */
void workspace_sweep(const struct sandbox *sandbox);
