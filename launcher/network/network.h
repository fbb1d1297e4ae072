/*
 * The launcher's side of the egress process. With a network option it is started before the
 * sandbox, so that a failure stops the start. With none, it is started when the supervisor first
 * asks for it, and then only refuses and explains.
 */
#pragma once

#include <poll.h>

#include "launcher/evidence/outcome.h"
#include "protocol/egress.h"

struct host_names;
struct network;
struct setup;
struct terminal;

#define scoped_network __attribute__((cleanup(network_free))) struct network *

/* `names`, unless NULL, is given the name behind each stand-in address, and must outlive this. */
struct network *network_new(struct host_names *names);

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

/* Handles the events that have come by now, so that their lines precede the end of a command. */
void network_catch_up(struct network *network, struct terminal *terminal, struct outcome *outcome);

/* A connection that waits for the operator's word. */
struct network_question {
	uint64_t number; /* 0 if there is none */
	char program[256];
	char destination[512];
};

const struct network_question *network_question(const struct network *network);

/* For an answer from another terminal. It counts only if that question is still open. */
void network_answer(struct network *network, uint64_t number, bool is_yes);

/* Says no to a question that cordon's own terminal cannot ask. */
void network_refuse_if_unasked(struct network *network);

/* For when the sandbox has ended: gives the terminal back, and says no from now on. */
void network_stop_asking(struct network *network);

/* Each adds one value of its option to the running sandbox. That is in force on return. */
int network_allow(struct network *network, const char *rule, struct problem *problem);
/* A line on what stays refused despite this rule of --allow-net, or NULL. The caller frees it. */
char *network_caveat(const struct network *network, const char *rule);
int network_allow_http(struct network *network, const char *rule, struct problem *problem);
/* Appends to `ports` two u32s for each: the host's port and the guest's. */
int network_publish(struct network *network, const char *value, struct wire_writer *ports,
		    struct problem *problem);

/* Once the supervisor is gone: gives what guests have sent a little time to leave. */
void network_finish(struct network *network, struct outcome *outcome);

/* Ends the egress processes and any commands of --secret-from. */
void network_free(struct network **owner);
