/* Sends and receives one packet on a Unix socket. This is the one way that descriptors travel. */
#pragma once

#include <sys/socket.h>

#include "base/fd.h"

enum {
	MOST_PASSED_FDS = 253 /* in one packet, as in Linux */
};

/* Starts zeroed. */
struct passed_fds {
	struct host_fd items[MOST_PASSED_FDS];
	size_t count;
};

#define scoped_passed_fds __attribute__((cleanup(passed_fds_close))) struct passed_fds

void passed_fds_close(struct passed_fds *fds);

/* Makes a connected pair of seqpacket sockets. */
int seqpacket_pair(struct host_fd *one, struct host_fd *other);

/* `fds` is borrowed, and may be NULL. `flags` are send(2)'s. */
int seqpacket_send(struct host_fd socket, const void *data, size_t size,
		   const struct passed_fds *fds, int flags);

/* As seqpacket_send(), for a caller that has to make the system call in a way of its own. */
int seqpacket_send_with(__typeof__(sendmsg) *call, struct host_fd socket, const void *data,
			size_t size, const struct passed_fds *fds, int flags);

/*
 * Returns the size, which is 0 once the other side is gone. If `fds` is NULL, the kernel drops any
 * descriptors that came along. `flags` are recv(2)'s.
 */
ssize_t seqpacket_receive(struct host_fd socket, void *data, size_t room, struct passed_fds *fds,
			  int flags);
