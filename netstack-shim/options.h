/* Socket options. Those that servers use on every connection are served here, and the rest by the
 * emulator. */
#pragma once

#include "netstack-shim/sockets.h"

void options_inherit(struct socket *server, const struct socket *listener);
/* Those of a TCP socket that the kernel keeps. */
void options_copy_native(struct host_fd to, struct host_fd from);
