/* The supervisor's side of protocol/pause.h. Only the tracer may use this. */
#pragma once

#include "base/fd.h"

/* Takes ownership of the socket. No other pause may be under way. */
void pause_begin(struct host_fd socket, bool stops_guests);

bool pause_is_under_way(void);

/* Returns a time-out for poll. Once every guest has stopped, it waits for the end of the pause. */
int pause_advance(void);
