/* The host's ports of --publish. They are bound here, so that a busy one stops the start. */
#pragma once

#include "base/problem.h"
#include "policy/net/rules.h"
#include "protocol/egress.h"

/* Adds a listener to `listeners` and `plan` for each loopback address and each port. */
int published_ports_bind(const struct net_rules *rules, struct egress_plan *plan,
			 struct host_fd listeners[EGRESS_MOST_LISTENERS], struct problem *problem);
