/* The guests' inotify instances, and their watches; see protocol/watches.h. */
#pragma once

#include "emulator/caller/caller.h"
#include "protocol/watches.h"

/* Returns the answer's `value`, if the order gets one. */
int64_t watches_take_order(const struct caller *caller, const struct watch_order *order);

/* Sends the events that guests have made room for, until the channel is readable. */
void watches_flush_until_asked(struct host_fd channel);
