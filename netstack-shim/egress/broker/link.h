/* One side of a brokered connection: a non-blocking socket, perhaps with TLS, and its buffers. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>
#include <openssl/ssl.h>

#include "base/fd.h"
#include "netstack-shim/egress/http/span.h"

struct broker_client;

struct link {
	struct host_fd fd;
	bool is_guests; /* it is read as relay/guest_socket.h says */
	const struct broker_client
		*client; /* of a guest's link, to be shown its input; else NULL */
	SSL *tls;
	struct event *event; /* edge-triggered, so `may_read` and `may_write` remember */
	bool may_read;
	bool may_write;
	void (*wake)(void *self);
	void *self;

	struct span input; /* more is read only once this is used up */
	struct evbuffer *output;
	uint64_t bytes_read;
	uint64_t bytes_written;
	bool ended;	      /* no more input will come */
	bool was_reset;	      /* by the other side; on a guest's link, that is to be passed on */
	bool broken;	      /* output is thrown away */
	unsigned long reason; /* OpenSSL's, if TLS failed */
	bool is_shut;
	uint8_t buffer[SSL3_RT_MAX_PLAIN_LENGTH];
};

/* Takes `fd`. `link` is zeroed, and must not move afterwards. */
void link_open(struct link *link, struct event_base *loop, struct host_fd *fd,
	       void (*wake)(void *self), void *self);
void link_close(struct link *link);

/* Takes `tls`. No output leaves before its handshake has succeeded. */
void link_secure(struct link *link, SSL *tls);
bool link_is_shaking_hands(const struct link *link);

/* Reads and writes a little. Returns whether anything changed. */
bool link_move(struct link *link);

bool link_has_room(const struct link *link);
bool link_is_drained(const struct link *link); /* ended, with no input left */

/* Ends the output, once all of it has gone. Unless `is_whole`, TLS shows it as cut short. */
void link_shut(struct link *link, bool is_whole);

/* Whether a guest has closed, and not only stopped writing. */
bool link_is_deserted(const struct link *link);
