/* Receives what the supervisor sends for one stack. */
#pragma once

#include "protocol/unwinding.h"

/*
 * Returns how many bytes of the stack it has copied, or -1 once the supervisor has gone. `files`
 * gets one for each module. The guest's memory is closed again.
 */
ssize_t snapshot_receive(struct host_fd channel, struct snapshot *out, struct passed_fds *files);
