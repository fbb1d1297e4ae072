#pragma once

#include "supervisor/runtime/context.h"

/* Makes the sandbox's sockets, and starts the thread that serves them between calls. */
int network_start(struct sandbox *sandbox, struct host_fd uplink);
