/*
 * What the supervisor tells cordon-emulator about the guests' sockets. The supervisor keeps every
 * socket's state, and the emulator knows the rules and formats that are seldom needed.
 */
#pragma once

#include "protocol/credentials.h"
#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>

/* The arguments of socket(2). */
struct net_kind {
	int family;
	int type;
	int protocol;
};

enum socket_state {
	SOCKET_UNCONNECTED,
	SOCKET_LISTENING,
	SOCKET_CONNECTING,
	SOCKET_CONNECTED,
	SOCKET_FAILED, /* the pair is used up, by a connection that was not made or by a shutdown */
};

/* The files of /proc/net are written from one of these for each socket. */
struct socket_fact {
	uint64_t inode;
	struct net_kind kind;
	uint32_t state;
	uint32_t has_hung_up; /* its peer has */
	uint32_t waiting;     /* connections that have yet to be accepted */
	uint32_t backlog;
	int32_t pid; /* that last made, connected or listened on it */
	int32_t peer_pid;
	struct owner ids; /* the effective ones that `pid` had then */
	struct owner peer_ids;
	uint32_t name_length;
	struct sockaddr_storage name;
	struct sockaddr_storage peer;
};

/* Indexes into the values of `struct socket_options`. Further options are only remembered. */
enum {
	OPTION_REUSE_PORT,
	OPTION_V6_ONLY,
	OPTION_BROADCAST,
	OPTION_ERRORS,
	OPTION_V6_ERRORS,
	OPTION_TOS,
	OPTION_TTL,
	OPTION_CLASS,
	OPTION_HOPS,
	OPTION_NO_DELAY,
	OPTION_KEEP_IDLE,
	OPTION_KEEP_INTERVAL,
	OPTION_KEEP_COUNT,
	/* Each from here on asks for a control message with every datagram. */
	OPTION_TIMESTAMP,
	OPTION_PACKET_INFO,
	OPTION_RECEIVE_TTL,
	OPTION_RECEIVE_TOS,
	OPTION_V6_PACKET_INFO,
	OPTION_RECEIVE_HOPS,
	OPTION_RECEIVE_CLASS,
	NAMED_OPTIONS,
};

enum {
	REMEMBERED_OPTIONS = 54,
	GROUP_LIMIT = 20, /* for one socket, as in Linux. Past it: ENOBUFS */
	NET_OPTION_BYTES = 256,
	/* A value of 0 stands for an option's default, so this stands for 0 where that differs. */
	EXPLICIT_ZERO = INT32_MIN,
};

/* The options that the kernel does not keep for a Unix socket. They start zeroed. */
struct socket_options {
	int32_t value[REMEMBERED_OPTIONS];
	struct in6_addr groups[GROUP_LIMIT]; /* those joined for multicast; a free place is zero */
};

/* The fields of an IP header that a sender can choose, in the form of an option's value. */
struct net_marks {
	int hops;
	int traffic_class;
};

/* What the control messages of a received datagram are made from. */
struct datagram_fact {
	struct in6_addr to;
	struct net_marks marks;
	int32_t pid;	     /* the sender; -1 unless the receiver has SO_PASSCRED */
	struct owner ids;    /* the sender's real ones */
	uint32_t is_refusal; /* it comes from the error queue */
};

struct net_option {
	int level;
	int name;
	size_t size;
	_Alignas(long) uint8_t value[NET_OPTION_BYTES];
};

struct net_control {
	size_t room; /* in the guest's buffer */
	size_t size;
	uint32_t is_cut;
	uint8_t bytes[256];
};

enum socket_request {
	SOCKET_CHECK_KIND, /* refuses `kind`, or rewrites it as getsockopt(2) would report it */
	SOCKET_GET_OPTION, /* fills in `option` */
	SOCKET_SET_OPTION, /* applies `option` to `options` */
	SOCKET_DESCRIBE,   /* fills in `control` from `datagram` */
};

/* The supervisor trusts no size in the answer. */
struct socket_question {
	struct socket_fact socket;
	struct socket_options options;
	struct net_kind kind;
	struct net_option option;
	struct datagram_fact datagram;
	struct net_control control;
};
