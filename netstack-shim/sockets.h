/*
 * The record of each socket, found by the inode of the end that guests hold, its near end.
 *
 * While a socket is "held", both ends of its pair are open here: it is unconnected, listens, or
 * carries datagrams. A connection gives both away, and only the record stays. census.h says how
 * each kind is seen to be closed.
 *
 * One lock guards everything. Its place in the order: after a task's `serving`, before the VFS's.
 * No record is freed during a call, so pointers need no reference counts.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "netstack-shim/net.h"
#include "vfs/id_map.h"

enum socket_state {
	SOCKET_UNCONNECTED,
	SOCKET_LISTENING,
	SOCKET_CONNECTING,
	SOCKET_CONNECTED,
	SOCKET_FAILED, /* in the end the connection was not made, and the pair is used up */
};

enum {
	REMEMBERED_OPTIONS = 48,
	WAIT_WORDS = 256,
};

TAILQ_HEAD(socket_queue, socket);

/* Where a socket is entered among the names. */
struct binding {
	bool bound;
	bool reuse_address;
	bool host_is_implied; /* by a connect, and so it goes when that is undone */
	bool port_is_implied;
	struct file_id key;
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
	struct socket_queue callers; /* clients that have found the backlog full */
	unsigned ready_count;
	unsigned backlog;
};

struct datagrams {
	STAILQ_HEAD(, envelope) envelopes; /* of the messages in the near end, oldest first */
	size_t envelope_count;
	size_t envelope_bytes;
	uint64_t peer;		/* the Unix socket that it is connected to */
	uint64_t rights_target; /* where the next message with descriptors goes, if not there */
	bool stalled;		/* the next message in the far end has found its receiver full */
	bool full;		/* a sender waits for room */
	bool ended;		/* nothing more will come out of the far end */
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
	char *program; /* that made it, if it is for UDP; may be NULL */
	int error;     /* for SO_ERROR */
	struct attempt attempt;
	int options[REMEMBERED_OPTIONS];

	size_t plug_bytes;
	int send_buffer; /* its true size, while it is plugged */

	struct binding binding;
	struct listening listening;
	struct datagrams datagrams;
	struct socket *listener; /* in one of whose queues it is */
	TAILQ_ENTRY(socket) queue_link;

	bool held;
	bool in_handover; /* on its way to its first holder */
	bool closed;	  /* by every guest */
	bool passed;	  /* has been in a message */
	bool seen;	  /* by the census under way */
	pid_t holder_tid;
	int holder_fd;
	LIST_ENTRY(socket) link; /* among the held, or among the others */
};

LIST_HEAD(socket_list, socket);

struct net {
	pthread_mutex_t lock;
	struct vfs_guests guests;
	struct host_fd proc;
	struct id_map sockets;
	struct id_map names; /* -> struct socket_list */
	struct socket_list held;
	struct socket_list given;
	size_t descriptors;
	size_t descriptor_limit;
	size_t envelopes;
	uint32_t next_port;

	struct host_fd roll; /* see census.h */
	size_t census_at;
	bool has_closed;

	struct host_fd uplink;
	uint32_t requests;
	struct host_fd events;
	struct host_fd bell;	       /* rung when `next_check` is set */
	int64_t next_check;	       /* of the held sockets; 0 while there are none */
	atomic_uint words[WAIT_WORDS]; /* they outlive the sockets that tasks wait for */
	bool awaited[WAIT_WORDS];
};

/* Has the calls that wait for it made again. */
void socket_wake(struct net *net, struct socket *socket);

/* Makes a record, which takes `*near`. */
int socket_create(struct net *net, struct net_kind kind, struct host_fd *near, struct socket **out);
struct socket *socket_find(struct net *net, uint64_t inode);
/* Makes a socket with both its ends, as a held one. */
int socket_open(struct net *net, struct net_kind kind, struct socket **out);
/* Closes whichever ends are still open here. */
void socket_let_go(struct net *net, struct socket *socket);
struct host_fd socket_take_far(struct net *net, struct socket *socket);
void socket_free(struct net *net, struct socket *socket);
/* Returns the pending error as a result, and clears it. */
int socket_take_error(struct socket *socket);

/* A blocking pair of the kernel's that can stand in for this kind of socket. */
int native_pair(struct net_kind kind, struct host_fd *first, struct host_fd *second);
/* An option of level SOL_SOCKET that the kernel keeps, or 0. */
int native_option(struct host_fd fd, int name);
void native_set_option(struct host_fd fd, int name, int value);
/* FIONREAD, or 0. */
size_t native_unread(struct host_fd fd);
bool socket_blocks(const struct socket *socket);
/* Whether `fd` has one of these poll(2) events now. */
bool has_event(struct host_fd fd, short events);

/* Whether a cap leaves no room for another socket and its peer. */
static inline bool net_is_full(const struct net *net)
{
	return net->sockets.count + 2 > NET_SOCKET_LIMIT ||
	       net->descriptors + 2 > net->descriptor_limit;
}

static inline bool socket_is_ip(const struct socket *socket)
{
	return socket->kind.family == AF_INET || socket->kind.family == AF_INET6;
}

static inline bool socket_has_datagrams(const struct socket *socket)
{
	return socket->kind.type == SOCK_DGRAM || socket->kind.type == SOCK_RAW;
}
