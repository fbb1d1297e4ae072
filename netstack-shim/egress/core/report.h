/* Reports events to the launcher, which words and escapes them for the operator. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "policy/net/judge.h"

struct refusal {
	enum egress_event_kind kind;
	const struct sender *sender;
	const char *object;
	const char *reason; /* these may be NULL */
	const char *option;
	const char *value;
	const char *options; /* in place of those two: several, as shell words */
};

int report_event(const struct egress_event *event);

/* Skips an event whose kind was sent with this `key` before, or too often. A refusal that is over
 * the limit is counted as omitted. */
void report_once(struct egress *egress, const struct egress_event *event, const char *key);
/* Sends the count of omitted refusals now. */
void report_omitted(struct egress *egress);

void report_refusal(struct egress *egress, const struct refusal *refusal);

/* A refusal by the policy. A port of 0 means a look-up. `context` is a clause, or NULL. */
void report_decision(struct egress *egress, const struct sender *sender,
		     struct net_destination destination, struct net_decision decision,
		     const char *context);

__attribute__((format(printf, 2, 3))) void report_notice(struct egress *egress, const char *format,
							 ...);
