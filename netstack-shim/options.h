/* Socket options. Those that servers use on every connection are served here, and the rest by the
 * emulator. */
#pragma once

#include "netstack-shim/sockets.h"

/* Copies the options that the kernel keeps, and that an accepted socket has from its listener. */
void options_inherit(const struct socket *from, struct host_fd to);
