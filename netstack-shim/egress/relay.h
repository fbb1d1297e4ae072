/*
 * Moves bytes both ways between a guest and a peer, and never a descriptor. It reads from one side
 * only when the other has taken what came before, so a slow reader slows its own writer alone.
 */
#pragma once

#include "netstack-shim/egress/egress.h"
#include "netstack-shim/egress/inspector.h"

struct relay_owner {
	/* For what the guest sends; or NULL. It is borrowed until `ended`. */
	struct inspector *inspector;
	/* Whether what the inspector could not read may go all the same. */
	bool (*tolerates)(void *self);
	void (*ended)(void *self);
	void *self;
};

struct relays *relays_create(struct event_base *loop);

/* Ends the loop as soon as no relay is left. */
void relays_finish(struct relays *relays);

/* Takes both descriptors. `peer` is non-blocking. `ended` is never called before this returns. */
void relay_start(struct relays *relays, struct host_fd *guest, struct host_fd *peer,
		 struct relay_owner owner);

/* For a connection that needs no inspection, and no more than egress_release() at its end. */
void relay_start_plain(struct egress *egress, struct host_fd *guest, struct host_fd *peer);

/* Makes the guest's socket non-blocking, and takes out the supervisor's `plug` bytes. */
void relay_unplug(struct host_fd guest, size_t plug);
