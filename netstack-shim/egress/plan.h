/* What the launcher gives the egress process, and what it hears back. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"
#include "policy/net_rules.h"

/* The egress process's descriptors. The first three are /dev/null. */
enum {
	EGRESS_PLAN_FD = 3,
	EGRESS_EVENTS_FD,
	EGRESS_UPLINK_FD,
	EGRESS_FIRST_LISTENER_FD,
	EGRESS_MOST_LISTENERS = 2 * NET_MOST_PUBLISHED,
};

struct egress_plan {
	/* `sockets` holds absolute paths with their links resolved. `publish` does not travel. */
	struct net_settings settings;
	const char *proxy; /* the operator's HTTPS_PROXY and NO_PROXY, or "" */
	const char *no_proxy;
	uint16_t guest_ports[EGRESS_MOST_LISTENERS]; /* where each listener leads */
	size_t listener_count;
};

void egress_plan_encode(const struct egress_plan *plan, struct wire_writer *out);

/* Reads EGRESS_PLAN_FD. What `out` points to lasts as long as the process. */
int egress_plan_receive(struct egress_plan *out);

enum egress_event_kind {
	EGRESS_READY,  /* it is confined, and serves the uplink */
	EGRESS_FAILED, /* it could not start, for `reason`. Last. */
	EGRESS_NOTICE, /* `reason` is a line for the operator */
	/* `program` found no listener at `object`, on the loopback; `remedy` opens the host's. */
	EGRESS_UNHEARD,
	/* `program` was refused `object`. `reason` and `remedy` may be empty. */
	EGRESS_DENIED_RESOLVE,
	EGRESS_DENIED_CONNECT,
	EGRESS_DENIED_SEND,
};

/* A guest may have chosen any of these texts. */
struct egress_event {
	enum egress_event_kind kind;
	char program[256];
	char object[512];
	char reason[768]; /* of a denial: a clause to follow the object */
	char remedy[768]; /* an option, as shell words */
};
