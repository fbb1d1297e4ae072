/*
 * The launcher's side of the egress process. With a network option it is started before the
 * sandbox, so that a failure stops the start. With none, it is started when the supervisor first
 * asks for it, and then only refuses and explains.
 */
#pragma once

#include <poll.h>

#include "launcher/evidence/outcome.h"
#include "launcher/network/egress_process.h"
#include "launcher/network/secret_command.h"
#include "launcher/setup/setup.h"
#include "launcher/terminal/ask.h"

struct network {
	struct egress_plan plan; /* of its `settings`, it owns only `allow` and `sockets` */
	struct net_rules rules;	 /* as they were at the start */
	/* These two are kept for as long as a process, or a successor, may have to be started. */
	struct host_fd listeners[EGRESS_MOST_LISTENERS];
	struct host_fd uplink;
	struct egress_process current;
	struct egress_process retired; /* it only finishes its relays */
	struct wire_writer deferred;   /* events that came while an order was awaited */
	struct ask ask;
	struct mint mints[EGRESS_MOST_MINTS];
};

#define NETWORK_NONE                                      \
	((struct network){.uplink = HOST_FD_NONE,         \
			  .current = EGRESS_PROCESS_NONE, \
			  .retired = EGRESS_PROCESS_NONE, \
			  .ask = ASK_NONE})
#define scoped_network __attribute__((cleanup(network_close))) struct network

/* The process dies with the calling thread. `uplink` gets the supervisor's end. */
int network_open(struct network *network, const struct net_settings *settings, struct setup *setup,
		 struct host_fd *uplink, struct problem *problem);

enum {
	NETWORK_WATCHES = 3 + EGRESS_MOST_MINTS
};

/* Returns the time by which network_advance() is due even if no watch fires, or NEVER. */
uint64_t network_watch(const struct network *network, struct pollfd watches[NETWORK_WATCHES]);

/* Call it after every wait. */
void network_advance(struct network *network, const struct pollfd watches[NETWORK_WATCHES],
		     struct terminal *terminal, struct outcome *outcome);

/* Adds a rule of --allow-net to the running sandbox. It is in force when this returns. */
int network_allow(struct network *network, const char *rule, struct problem *problem);

/* Once the supervisor is gone: gives what guests have sent a little time to leave. */
void network_finish(struct network *network, struct outcome *outcome);

void network_close(struct network *network);
