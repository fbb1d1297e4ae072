/* Connects by TCP to the first of some addresses that answers. It checks nothing. */
#pragma once

#include "netstack-shim/egress/dns/resolver.h"

/* On success `error` is 0, and `socket`, which is non-blocking, may be taken. */
typedef void dial_done(void *self, int error, struct host_fd *socket);

/* `done` may be called before this returns. */
void dial_start(struct event_base *loop, const struct address_list *addresses, uint16_t port,
		dial_done *done, void *self);

/* The guest's own writes decide the packets, and a peer that vanishes is noticed in the end. */
void dial_tune(struct host_fd socket);
