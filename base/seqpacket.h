/* One message on a Unix seqpacket socket, with descriptors. */
#pragma once

#include "base/fd.h"

enum {
	PARCEL_MOST_FDS = 64
};

/* Starts zeroed. */
struct parcel_fds {
	struct host_fd items[PARCEL_MOST_FDS];
	size_t count;
};

#define scoped_parcel_fds __attribute__((cleanup(parcel_fds_close))) struct parcel_fds

/* `fds` is borrowed, and may be NULL. `flags` are send(2)'s. */
int parcel_send(struct host_fd socket, const void *data, size_t size, const struct parcel_fds *fds,
		int flags);

/* Returns the size, which is 0 once the other side is gone. */
ssize_t parcel_receive(struct host_fd socket, void *data, size_t room, struct parcel_fds *fds,
		       int flags);

void parcel_fds_close(struct parcel_fds *fds);

/* A connected pair for them. */
int parcel_open_pair(struct host_fd *one, struct host_fd *other);
