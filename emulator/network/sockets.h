/* The tables of sockets in /proc/net; see proc_net(5). */
#pragma once

#include "base/wire.h"

/* `facts` holds a `struct socket_fact` for each of the sandbox's sockets. */
void sockets_write(const char *name, struct wire_reader facts, struct wire_writer *out);
