/*
 * The credential broker. For a host that has a secret or an HTTP rule, it ends the guest's TLS,
 * checks each request, and makes a verified connection of its own. session.h has one connection.
 */
#pragma once

#include "netstack-shim/egress/relay/relay.h"
#include "policy/net/judge.h"

enum {
	MOST_SESSIONS = 1024
};

struct broker {
	struct authority *authority;
	struct roots *roots;
	struct vault *vault;
	size_t sessions;
};

/* What it points to is borrowed until `ended` or `declined`. */
struct broker_client {
	struct net_destination destination;
	const struct sender *sender;
	uint64_t log_id;
	/* The host has only secrets, and this is neither TLS nor HTTP. Nothing has been read. */
	void (*declined)(void *self, struct host_fd *guest, struct host_fd *server);
	void (*ended)(void *self, struct traffic traffic);
	void *self;
	/* Sees all that the guest sends, without TLS. */
	void (*sees)(void *self, const uint8_t *bytes, size_t size);
};

/* Sets `egress->broker`, and writes to `trust` what guests need in order to trust it. */
int broker_create(struct egress *egress, struct host_fd trust, struct problem *problem);

bool broker_serves(const struct egress *egress, struct net_destination destination);

/* Takes both descriptors, which are non-blocking. The client hears nothing before this returns. */
void broker_take(struct egress *egress, struct broker_client client, struct host_fd *guest,
		 struct host_fd *server);
