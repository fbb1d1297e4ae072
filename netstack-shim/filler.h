/*
 * A socket that listens, or is still connecting, must not poll writable, but one end of an empty
 * pair does. So its send buffer is shrunk and filled with a plug, which lies unread in the far end.
 */
#pragma once

#include "netstack-shim/sockets.h"

int plug_insert(struct socket *socket);
/* Takes the plug out, if there is one, and then does as plug_announce(). */
void plug_pull(struct socket *socket);
/* Restores the send buffer, which wakes even those that wait for an edge. */
void plug_announce(struct socket *socket);
