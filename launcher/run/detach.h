/* --detach: the launcher goes on in a child, and the parent waits only for the sandbox to stand. */
#pragma once

#include "base/fd.h"

struct detached {
	pid_t launcher;		/* 0 in the child */
	struct host_fd starter; /* in the child: for detach_complete() */
	char *name;		/* in the parent: the sandbox's, to be freed; NULL if it failed */
	int status;		/* then, the exit status */
};

/* A `tethered` launcher gets SIGTERM when its parent dies. */
int detach_begin(bool tethered, struct detached *out);

/* Lets go of the standard descriptors, and then of the parent. */
void detach_complete(struct host_fd *starter, const char *name);
