/*
 * A socket that listens, or is still connecting, must not poll writable, but one end of an empty
 * pair does. So its send buffer is shrunk and filled with filler bytes, which lie unread in the far
 * end.
 */
#pragma once

#include "netstack-shim/sockets.h"

int filler_insert(struct socket *socket);
/* Takes any filler out, and restores the send buffer. That wakes even those that wait for an edge.
 */
void filler_remove(struct socket *socket);
/*
 * The egress process leaves one byte unread, which takes up a whole packet's room. So the buffer of
 * a relayed socket is large, whatever the guest asks for and is told.
 */
void filler_leave_to_relay(struct socket *socket);
