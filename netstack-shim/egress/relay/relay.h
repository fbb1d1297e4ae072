/*
 * Moves bytes both ways between a guest and a peer, and never a descriptor. It reads from one side
 * only when the other has taken what came before, so a slow reader slows its own writer alone.
 */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "netstack-shim/egress/relay/inspector.h"

struct relay_owner {
	/* For what the guest sends; or NULL. It is borrowed until `ended`. */
	struct inspector *inspector;
	/* Whether what the inspector could not read may go all the same. */
	bool (*tolerates)(void *self);
	void (*ended)(void *self, struct traffic traffic);
	void *self;
	/* Sees all that the guest sends; or NULL. */
	void (*sees)(void *self, const uint8_t *bytes, size_t size);
};

struct relays *relays_create(struct event_base *loop);

/* Ends the loop as soon as no relay is left. */
void relays_finish(struct relays *relays);

/* Between these, a connection that is no relay keeps the loop going as a relay does. */
void relays_hold(struct relays *relays);
void relays_let_go(struct relays *relays);

/* Takes both descriptors. `guest` has been through guest_socket_open(), and `peer` is non-blocking.
 * `ended` is never called before this returns. */
void relay_start(struct relays *relays, struct host_fd *guest, struct host_fd *peer,
		 struct relay_owner owner);
