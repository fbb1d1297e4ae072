/*
 * The record of each socket, found by the inode of the end that guests hold, its near end.
 *
 * While a socket is "held", both ends of its pair are open here: it is unconnected, listens, or
 * carries datagrams. A connection gives both away, and only the record stays, as a "given" one.
 * gc.h says how each kind is seen to be closed.
 *
 * One lock guards everything. Its place in the order: after a task's `serving`, before the VFS's.
 * No record is freed during a call, so pointers need no reference counts.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/id_map.h"
#include "base/lock.h"
#include "base/vector.h"
#include "netstack-shim/net.h"

enum {
	/* Doubled, the 4 MiB that TCP grows to. The host's net.core.wmem_max may cut it down. */
	TCP_SEND_BUFFER = 2 << 20,
	LEAST_SEND_BUFFER = 4608,
};

TAILQ_HEAD(socket_queue, socket);

/* A socket's place in the tables of bindings.c. */
struct binding {
	bool bound;
	bool reuse_address;
	bool host_is_automatic; /* by a connect, and so it goes when that is undone */
	bool port_is_automatic;
	struct file_id node; /* of a Unix socket with a path */
	LIST_ENTRY(socket) link;
};

/* The latest connect(2). */
struct attempt {
	bool unreported;  /* the next connect(2) gives its outcome */
	bool in_progress; /* the guest has been told EINPROGRESS */
	bool unjudged;	  /* egress has yet to say whether it is allowed */
	uint64_t request; /* to egress, or 0 */
};

struct listening {
	struct socket_queue ready;   /* the server's sides of connections, for accept(2) */
	struct socket_queue pending; /* clients that have found the backlog full */
	unsigned ready_count;
	unsigned backlog;
};

struct datagrams {
	STAILQ_HEAD(, datagram_header) headers; /* of the messages in the near end, oldest first */
	size_t header_count;
	size_t queued_bytes;
	uint64_t peer;		 /* the Unix socket that it is connected to */
	uint64_t rights_target;	 /* where the next message with descriptors goes, if not there */
	bool stalled;		 /* the next message in the far end has found its receiver full */
	bool full;		 /* a sender waits for room */
	bool has_error_token;	 /* an empty message in the near end wakes the guest for `error` */
	struct refusal *refusal; /* the error queue, which holds one; or NULL */
	bool ended;		 /* nothing more will come out of the far end */
};

/* See write_guard.h. */
struct write_guard {
	pid_t owner; /* the process that is signalled, negated for its group; or 0 */
	bool is_shared;
};

struct socket {
	uint64_t inode;
	struct net_kind kind; /* as guests see it */
	enum socket_state state;
	struct host_fd near;
	struct host_fd far;

	struct net_address name;
	struct net_address peer;
	pid_t pid; /* that last made, connected or listened on it */
	pid_t peer_pid;
	struct owner ids; /* the effective ones that `pid` had then */
	struct owner peer_ids;
	char *program; /* that used it last; may be NULL */
	int error;     /* for SO_ERROR */
	struct attempt attempt;
	struct socket_options options;

	size_t filler_bytes;
	int send_buffer;  /* the size that guests are told, or 0 if that is the kernel's */
	bool is_relayed;  /* by the egress process */
	bool has_hung_up; /* its peer has; see gc_note_hang_ups() */

	struct write_guard guard;
	struct binding binding;
	struct listening listening;
	struct datagrams datagrams;
	struct socket *listener; /* in one of whose queues it is */
	TAILQ_ENTRY(socket) queue_link;

	bool held;
	bool in_handover; /* on its way to its first holder */
	bool closed;	  /* by every guest */
	bool passed;	  /* has been in a message */
	bool seen;	  /* by the scan under way */
	pid_t holder_tid;
	int holder_fd;
	LIST_ENTRY(socket) link; /* among the held, or among the others */
};

LIST_HEAD(socket_list, socket);

struct socket_table {
	struct id_map by_inode;
	struct socket_list held;
	struct socket_list given;
	size_t descriptors; /* the ends that are open here */
};

/* What net_init() has been given, or has chosen. Nothing changes it afterwards. */
struct net_setup {
	struct vfs_guests guests;
	struct host_fd proc;
	struct host_fd uplink;
	struct net_hooks hooks;
	size_t descriptor_limit; /* for the ends that are open here */
	struct {
		uint64_t seed; /* of the hash tables */
		uint16_t first_port;
	} random;
};

extern struct net_setup net;
extern struct lock sockets_lock;

/* Only sockets.c changes the table. */
const struct socket_table *socket_table(void);

/* Makes the record of the socket whose near end is `near`, which is borrowed. */
int socket_create(struct net_kind kind, struct host_fd near, struct socket **out);
struct socket *socket_find(uint64_t inode);
/* Makes a socket with both its ends, as a held one. `flags` are as for native_pair(). */
int socket_open(struct net_kind kind, int flags, struct socket **out);
/* Takes `*near`, and keeps it open until a guest accepts it. */
void socket_keep_near(struct socket *socket, struct host_fd *near);
/* Closes whichever ends are still open here. */
void socket_close_ends(struct socket *socket);
struct host_fd socket_take_far(struct socket *socket);
/* Gives a failed socket that is still held a new pair, and so a new inode. */
int socket_renew(struct socket *socket);
void socket_free(struct socket *socket);
/* Sets the kernel's SO_SNDBUF, while guests are still told the size that they know. */
void socket_take_send_buffer(struct socket *socket, int size);
/* Returns the pending error as a result, and clears it. */
int socket_take_error(struct socket *socket);

/* A pair of the kernel's that can stand in for this kind. `flags` may hold SOCK_NONBLOCK. */
int native_pair(struct net_kind kind, int flags, struct host_fd *first, struct host_fd *second);
/* An option of level SOL_SOCKET that the kernel keeps, or 0. */
int native_option(struct host_fd fd, int name);
void native_set_option(struct host_fd fd, int name, int value);
/* FIONREAD, or 0. */
size_t native_unread(struct host_fd fd);
bool socket_blocks(const struct socket *socket);
/* Whether `fd` has one of these poll(2) events now. */
bool native_has_event(struct host_fd fd, short events);

/* Whether a cap leaves no room for another socket and its peer. */
static inline bool sockets_are_full(void)
{
	const struct socket_table *table = socket_table();

	return table->by_inode.count + 2 > NET_SOCKET_LIMIT ||
	       table->descriptors + 2 > net.descriptor_limit;
}

/* If they are full, this tells the operator, and returns -ENFILE. */
int sockets_check_room(void);

static inline bool socket_is_ip(const struct socket *socket)
{
	return socket->kind.family == AF_INET || socket->kind.family == AF_INET6;
}

static inline bool socket_has_datagrams(const struct socket *socket)
{
	return socket->kind.type == SOCK_DGRAM || socket->kind.type == SOCK_RAW;
}

/* cordon does not see who makes a plain write, so that counts for the latest user noted. */
void socket_note_user(struct socket *socket, const struct vfs_caller *task, const char *program);
