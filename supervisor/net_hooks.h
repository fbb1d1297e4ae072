/* What the guests' sockets need of the supervisor, and the tracer's part in
 * netstack-shim/write_guard.h. */
#pragma once

#include "netstack-shim/net.h"
#include "supervisor/guest/task.h"

extern const struct net_hooks net_hooks;

/* At a trap. If the task has just made a write that Linux would have refused, that fails after all.
 */
void net_hooks_on_trap(struct task *task);
/* At a signal stop. Whether the signal only served to make the task trap. */
bool net_hooks_own_signal(struct task *task, int signal);
/* Raises SIGPIPE if Linux would, for a send on a stream with these flags. Returns `result`. */
int net_hooks_refuse_send(struct task *task, int result, uint64_t flags);
