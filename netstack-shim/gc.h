/*
 * Collects the sockets that guests have closed, since the supervisor does not see close(2).
 *
 * Every near end is registered in an epoll set. That keeps no socket open, and
 * the kernel removes an entry when the last descriptor goes, wherever that was. So a given socket
 * is closed once the set no longer lists it.
 *
 * The supervisor's own copy keeps a held socket in the set. Such a socket is therefore looked for
 * among the guests' descriptors: first where it was last seen, and then everywhere.
 */
#pragma once

#include "netstack-shim/sockets.h"

int gc_init(void);

int gc_register(struct host_fd near, uint64_t inode);
/* The same set hears when a peer closes, or stops writing. This sets `has_hung_up` for those. */
void gc_note_hang_ups(void);
/* Finds the open socket behind a guest's descriptor, and notes that it is there. `*out` stays as it
 * is for one with no record. */
int gc_locate(pid_t tid, int fd, struct socket **out);

/* Takes the socket's name away, and has the next sweep try to free it. */
void gc_mark_closed(struct socket *socket);
/* Each marks the closed sockets: all of them, or only the held ones. */
void gc_scan_all(void);
void gc_scan_held(void);
/* To find out, this may need a whole scan, which can mark other sockets too. */
bool gc_is_open(struct socket *socket);

/* Frees the marked sockets. This is for the end of a call, when nothing points to them. */
void gc_sweep(void);

/* Whether the records have grown so much that gc_make_room() would collect. */
bool gc_is_due(void);
/* Returns -ENFILE unless there is room for a socket and its peer. It may free any record. */
int gc_make_room(void);
