/* The control messages of a received datagram, apart from its descriptors; see cmsg(3). */
#pragma once

#include "protocol/sockets.h"

void control_messages_write(struct socket_question *question);
