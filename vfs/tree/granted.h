/* The supervisor's side of protocol/granted.h. It decides nothing: the launcher's Landlock does. */
#pragma once

#include "base/fd.h"

/* Takes ownership of `socket`. */
void granted_use(struct host_fd *socket);

/* For a file that the supervisor was refused. Gives -EACCES unless it has been granted since. */
int granted_open(struct host_fd pin, int status_flags, struct host_fd *out);
