/*
 * With --detach, the launcher sends one message to the process that forked it: the sandbox's name,
 * once the sandbox stands. A launcher that fails sends nothing, and its exit status tells.
 */
#pragma once

#include "base/fd.h"

int detach_send_name(struct host_fd channel, const char *name);

/* Waits for the name, which the caller frees. Returns NULL if the launcher ends first. */
char *detach_receive_name(struct host_fd channel);
