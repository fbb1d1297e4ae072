/* The socket options that the kernel does not keep for a Unix socket. Most are only remembered. */
#pragma once

#include "protocol/sockets.h"

int socket_options_get(struct socket_question *question);
int socket_options_set(struct socket_question *question);
