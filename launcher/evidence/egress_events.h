/* What the egress process reports, as lines for the operator, denials and audit events. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "policy/net/rules.h"
#include "protocol/egress.h"

/* Ignores an event that asks for something. That process may be hostile, and so may the event. */
void egress_events_record(const struct egress_event *event, const struct net_rules *rules,
			  bool learns, struct outcome *outcome);
