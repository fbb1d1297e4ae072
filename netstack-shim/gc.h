/*
 * Finds out which sockets have been closed, since close(2) is not seen.
 *
 * Every near end is enrolled in an epoll set, the roll, that nobody waits on. That keeps no socket
 * open, and the kernel strikes an entry when the last descriptor goes, wherever that was.
 *
 * The copy of a held socket keeps it on the roll, so it is looked for among the guests'
 * descriptors: first where it was last seen, and then everywhere.
 */
#pragma once

#include "netstack-shim/sockets.h"

/* A census is due when the records have doubled since the last, and grown by this many. */
enum {
	CENSUS_LEAST_GROWTH = 512
};

int census_enrol(struct net *net, struct host_fd near);
/* The inode behind a guest's descriptor, or -ENOTSOCK. */
int census_identify(struct net *net, pid_t tid, int fd, uint64_t *out);

/* These mark sockets as closed, and take their names away. */
void census_of_given(struct net *net);
void census_of_held(struct net *net);
/* Returns whether a held socket is still open. To find out, it may take a whole census. */
bool census_confirm(struct net *net, struct socket *socket);

/* Frees the closed ones. For the end of a call, when nothing points to them. */
void census_bury(struct net *net);

/* Returns -ENFILE unless there is room for a socket and its peer. May free any record. */
int census_make_room(struct net *net);
