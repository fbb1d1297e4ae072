/* What the emulator and the meter are told of sockets. */
#pragma once

#include "netstack-shim/sockets.h"

/* Has the emulator fill in `question`, which first gets the facts and options of any `socket`. */
int facts_ask(const struct socket *socket, enum socket_request request,
	      struct socket_question *question);
