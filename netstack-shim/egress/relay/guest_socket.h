/*
 * The far end of a guest's connection. A Unix socket that is closed with unread data gives its peer
 * ECONNRESET, which is the only way to pass a reset on. So one byte always stays unread: at first
 * the supervisor's last filler byte, and then the last that the guest has sent. Data is peeked at
 * behind that byte, and as many bytes are then dropped.
 */
#pragma once

#include "base/fd.h"

/* Makes the socket non-blocking, and takes out this many of the supervisor's filler bytes. */
void guest_socket_drop_filler(struct host_fd guest, size_t count);
/* The same, but it leaves the last of them. The functions below need that. */
void guest_socket_open(struct host_fd guest, size_t filler);

/* As recv(2), with no flag or with MSG_PEEK. */
ssize_t guest_socket_read(struct host_fd guest, void *buffer, size_t room);
ssize_t guest_socket_peek(struct host_fd guest, void *buffer, size_t room);

/* The guest gets what it has been sent, and then ECONNRESET if `resets`, or else the end. */
void guest_socket_close(struct host_fd *guest, bool resets);

/* Whether this errno of a real socket says that its connection broke, and did not just end. */
static inline bool is_reset(int error)
{
	return error != EAGAIN && error != EPIPE && error != EINTR && error != 0;
}
