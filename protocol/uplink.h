/*
 * The channel between the supervisor and the egress process: a Unix seqpacket pair.
 *
 * The supervisor knows nothing of the network policy. It hands over whatever no guest will take,
 * and egress judges it, tells the operator, and answers. Egress may be started only by the first
 * message, so the first answer can take some milliseconds. It never waits for the supervisor, but
 * stops reading while many answers lie unread: the thread that reads them must not block in a send.
 * Once the channel is closed, there is no way out, and every open request has failed.
 *
 * Descriptors travel only from the supervisor, so that egress cannot hand a guest a real socket.
 */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

#include "base/fd.h"

/* The guests' name server, 127.0.0.53:53, in host byte order. */
#define UPLINK_RESOLVER_ADDRESS 0x7f000035
#define UPLINK_RESOLVER_PORT 53

enum {
	UPLINK_DATA_LIMIT = 4096
};

enum uplink_kind {
	/*
	 * To egress: `sender` connects by TCP to `address`, which is outside, or is a loopback
	 * address where no guest listens (the wildcard address is sent as the loopback one). The
	 * descriptor is the far end of the guest's socket. A refusal is answered at once by
	 * UPLINK_CONNECTED. Otherwise UPLINK_DIALLING comes at once, and UPLINK_CONNECTED later.
	 *
	 * A blocking connect waits for UPLINK_CONNECTED. A non-blocking one waits for the first
	 * answer, and so returns a refusal itself, and EINPROGRESS after UPLINK_DIALLING. To keep
	 * the guest's end from polling writable meanwhile, the supervisor first writes `filler`
	 * bytes into it, which egress discards once it is connected, all but one. Until then egress
	 * neither reads nor writes, and after a failure it only closes its copy. So a supervisor
	 * that keeps a copy until UPLINK_CONNECTED has SO_ERROR ready before the guest wakes.
	 */
	UPLINK_CONNECT,
	/*
	 * To egress: as UPLINK_CONNECT, for a stream socket and a socket file of the host's. `data`
	 * is its absolute path, with links resolved and no NUL. Answered by UPLINK_CONNECTED alone.
	 */
	UPLINK_CONNECT_SOCKET,
	/*
	 * To egress: `sender` sent a UDP datagram to `address`. For the name server, `data` is the
	 * query, and one UPLINK_REPLY follows. Any other is refused by the supervisor, with
	 * ENETUNREACH; this, with no data, only tells the operator, and has no answer. It is not
	 * sent for a mere connect, which resolvers use to sort addresses.
	 */
	UPLINK_DATAGRAM,
	/*
	 * To egress, answering UPLINK_INCOMING: `error`, or else the far end of a new socket that
	 * waits in the guest's accept queue. It holds one filler byte.
	 */
	UPLINK_ACCEPTED,

	/* From egress. An answer repeats the `id` and `address` of its request. */
	UPLINK_DIALLING,
	UPLINK_CONNECTED, /* `error` is 0, or the errno for connect(2) or SO_ERROR */
	UPLINK_REPLY,	  /* `data` is a datagram from the name server; if empty, there is none */
	/*
	 * A client on the host has connected to a published port. `address` is 127.0.0.1 and the
	 * guest's port; a guest that listens only on ::1 takes it too. `id` is egress's own.
	 */
	UPLINK_INCOMING,
};

struct net_endpoint {
	struct in6_addr address; /* IPv4 in its mapped form, ::ffff:A.B.C.D */
	uint16_t port;		 /* in host byte order */
};

/* The guest that a message is about. */
struct sender {
	pid_t pid;
	char program[256];
};

struct uplink_message {
	uint64_t id; /* any value; the answers repeat it */
	enum uplink_kind kind;
	int32_t error; /* a positive errno */
	uint32_t filler;
	struct net_endpoint address;
	struct sender sender;
	uint32_t size; /* of `data` */
	uint8_t data[UPLINK_DATA_LIMIT];
};

/* `passed` is borrowed, and may be none. `flags` are send(2)'s. */
int uplink_send(struct host_fd channel, const struct uplink_message *message, struct host_fd passed,
		int flags);

/*
 * Returns 1, 0 once the other side is gone, or a negative errno. `*passed` becomes the descriptor
 * that came along, or none. With `passed` NULL, the kernel drops any. `flags` are recv(2)'s.
 */
int uplink_receive(struct host_fd channel, struct uplink_message *out, struct host_fd *passed,
		   int flags);
