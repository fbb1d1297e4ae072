/*
 * The sandbox's sockets. A guest never holds one that can choose a destination by itself: each is
 * one end of a connected Unix stream or seqpacket pair, and its names and options are kept here.
 * docs/sockets.md has the design. This module knows nothing of seccomp or ptrace.
 *
 * Calls return a result or a negative errno, as Linux would, or VFS_WAIT, or CALL_CONTINUE. They
 * may run in many threads at once. `fd` is always a guest's descriptor number.
 */
#pragma once

#include "base/results.h"
#include "base/seqpacket.h"
#include "netstack-shim/address.h"
#include "protocol/sockets.h"
#include "vfs/vfs.h"

enum {
	NET_SOCKET_LIMIT = 1 << 16, /* past it: ENFILE */
	NET_BACKLOG_LIMIT = 4096,
	NET_DATAGRAM_LIMIT = 1 << 20, /* bytes; past it: EMSGSIZE */
};

struct net_hooks {
	/* F_SETOWN, for a guest's process or for its group. It does nothing unless `pid` is a
	 * guest. */
	void (*set_owner)(struct host_fd fd, pid_t pid, bool whole_group);
	/* A socket is refused for the cap on sockets, or else for that on our descriptors. */
	void (*out_of_room)(bool for_sockets);
};

struct net_options {
	const struct vfs_guests *guests;
	struct host_fd proc;   /* the host's /proc; borrowed */
	struct host_fd uplink; /* to egress; borrowed. With none, there is no way out */
	struct net_hooks hooks;
};

/* Call this once: the modules keep their state for the life of the process. */
int net_init(const struct net_options *options);

/* Waits for work that no call brings, such as a datagram sent with write(2), and does it. */
void net_serve(void);

struct net_caller {
	const struct vfs_caller *task;
	const char *program; /* for the operator's messages */
	/* Puts another socket behind one of the caller's descriptors. */
	int (*replace)(void *self, int fd, struct host_fd socket);
	void *self;
};

struct net_taker {
	/* Gives the guest a copy, and returns its number there. `peer` is NULL except on accept. */
	int (*take)(void *self, struct host_fd socket, const struct net_address *peer);
	void *self;
};

int net_socket(struct net_caller caller, struct net_kind kind, struct net_taker taker);
/* The descriptors are fresh ones, to be handed to the guest. The caller closes them, also after a
 * failure. */
int net_socket_pair(struct net_caller caller, struct net_kind kind, struct host_fd *first,
		    struct host_fd *second);

int net_bind(struct net_caller caller, int fd, const struct net_address *address);
int net_connect(struct net_caller caller, int fd, const struct net_address *address);
int net_listen(struct net_caller caller, int fd, int backlog);
int net_get_name(struct net_caller caller, int fd, bool of_peer, struct net_address *out);
/* If the guest has no room for it, or has died, the connection stays in the queue. */
int net_accept(struct net_caller caller, int fd, bool nonblocking, struct net_taker taker);

/* Sets `size` to that of the whole value. */
int net_get_option(struct net_caller caller, int fd, struct net_option *option);
int net_set_option(struct net_caller caller, int fd, const struct net_option *option);

/* For a connected TCP socket: the message may be sent, but without its address. */
#define NET_DROP_ADDRESS (-EALREADY)

/* Returns 0 if messages on this socket go through net_send() and net_receive(). */
int net_check_send(struct net_caller caller, int fd, bool addressed);
int net_check_receive(struct net_caller caller, int fd, int flags);

struct net_outgoing {
	struct net_address to;
	const void *data;
	size_t size;
	int flags;
	bool has_rights;	/* only the kernel can take them, so success is CALL_CONTINUE */
	struct net_marks marks; /* from control messages; 0 leaves one to the socket */
};

/* Returns 0 if all of it was sent. */
int net_send(struct net_caller caller, int fd, const struct net_outgoing *message);
/* Call before the kernel is let to pass `fd` in a message: in flight, it is in nobody's table. */
void net_note_passing(struct net_caller caller, int fd);

/* Call before the child runs. */
void net_note_fork(pid_t parent);
/*
 * For a task that has trapped on its way back from a plain write to `fd`; see write_guard.h.
 * Returns the error that Linux would have given, and then discards what was written; or 0.
 */
int net_refuse_write(pid_t tid, int fd);

struct net_incoming {
	void *data;
	size_t room;
	int flags;
	/* The results. */
	struct net_address from;
	struct net_control control; /* gets all but the rights, as far as its `room` goes */
	struct passed_fds *rights;  /* NULL for a call that takes no control messages */
};

/* Returns the length of the whole datagram. */
int net_receive(struct net_caller caller, int fd, struct net_incoming *message);
/* FIONREAD, or TIOCOUTQ if `is_outgoing`. */
int net_queued_bytes(struct net_caller caller, int fd, bool is_outgoing);

/* Appends a `struct socket_fact` for each open socket. */
void net_list_sockets(struct wire_writer *out);
