/*
 * A plain write goes to the kernel unseen, and succeeds on any end of a pair. So while Linux would
 * refuse every write on a socket, as for want of a peer, the far end is set to send SIGCONT to the
 * socket's process when data arrives; see O_ASYNC in fcntl(2). The kernel sends it within the
 * write, and that signal makes every thread of a traced process trap. The writer thus stops before
 * it sees its result, which the tracer corrects through net_refuse_write().
 */
#pragma once

#include "netstack-shim/sockets.h"

/* Call this after each change to what a write would get. It makes no call unless it has to. */
void write_guard_update(struct socket *socket);
/* Call this before the supervisor itself writes to the near end, or gives the far end away. */
void write_guard_lift(struct socket *socket);
/* For a socket that other processes may now hold. From here on, the whole process group traps. */
void write_guard_share(struct socket *socket);
