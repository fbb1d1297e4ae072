/* The launcher's side of protocol/pause.h. */
#pragma once

#include "state/sandbox.h"

/* Orders the pause, and answers the client. `out` gets our own end, even after a failure. */
int pause_begin(struct host_fd supervisor, const struct sandbox *sandbox, struct host_fd client,
		bool stops_guests, struct host_fd *out);

/* Once the client has gone. It has an interrupted apply completed, and lets the sandbox go on. */
void pause_end(struct sandbox *sandbox, struct host_fd *end);
