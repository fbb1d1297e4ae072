/* Events for the launcher, which words and escapes them. Each distinct one is sent once. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "policy/net_judge.h"

struct refusal {
	enum egress_event_kind kind;
	const char *program;
	const char *object;
	const char *reason; /* these may be NULL */
	const char *option;
	const char *value;
};

int tell_launcher(const struct egress_event *event);

/* Unless its kind was told with this `key` before, or too often. Refusals are then counted. */
void tell_once(struct egress *egress, const struct egress_event *event, const char *key);
/* Sends that count now. */
void tell_tally(struct egress *egress);

void tell_refusal(struct egress *egress, const struct refusal *refusal);

/* A refusal by the policy. A port of 0 means a look-up. `context` is a clause, or NULL. */
void tell_decision(struct egress *egress, const char *program, struct net_destination destination,
		   struct net_decision decision, const char *context);

__attribute__((format(printf, 2, 3))) void tell_notice(struct egress *egress, const char *format,
						       ...);
