/* One message on a Unix seqpacket socket, with descriptors. */
#pragma once

#include "base/fd.h"

enum {
	MOST_PASSED_FDS = 64
};

/* Starts zeroed. */
struct passed_fds {
	struct host_fd items[MOST_PASSED_FDS];
	size_t count;
};

#define scoped_passed_fds __attribute__((cleanup(passed_fds_close))) struct passed_fds

/* `fds` is borrowed, and may be NULL. `flags` are send(2)'s. */
int seqpacket_send(struct host_fd socket, const void *data, size_t size,
		   const struct passed_fds *fds, int flags);

/* Returns the size, which is 0 once the other side is gone. */
ssize_t seqpacket_receive(struct host_fd socket, void *data, size_t room, struct passed_fds *fds,
			  int flags);

void passed_fds_close(struct passed_fds *fds);

/* A connected pair for them. */
int seqpacket_pair(struct host_fd *one, struct host_fd *other);
