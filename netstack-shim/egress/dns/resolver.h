/* The host's view of names: its /etc/hosts, and its name servers through c-ares. */
#pragma once

#include "base/problem.h"
#include "netstack-shim/egress/core/address_list.h"
#include "policy/net/name.h"

struct resolution {
	int error; /* ENOENT if there is no such name, EAGAIN if nobody could say */
	int seconds_valid;
	struct address_list addresses;
};

typedef void resolver_done(void *self, const struct resolution *resolution);

/* Reads the host's files now, since nothing can be opened later. */
int resolver_create(struct event_base *loop, struct resolver **out, struct problem *problem);

/* `done` may be called before this returns. */
void resolver_ask(struct resolver *resolver, const struct net_name *name, resolver_done *done,
		  void *self);
