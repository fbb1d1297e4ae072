/* The network rules that the connections and requests of an audit log need. */
#pragma once

#include "policy/tool/draft.h"
#include "policy/tool/logged_requests.h"

/* The caller sets `given` and `draft`, and zeroes the rest. */
struct logged_network {
	const struct net_rules *given; /* those of `learn`'s own options, which need no repeating */
	struct draft *draft;

	/* Of the run that is being read. The rules borrow from the settings. */
	struct policy run;
	struct net_rules rules;
	bool has_unreadable_rule;

	struct logged_requests requests; /* of all runs */
};

/* `policy` is that of a `start` event. */
void logged_network_begin_run(struct logged_network *network, const json_t *policy);
/* Passes over events that grant or use nothing of the network. */
void logged_network_take(struct logged_network *network, const char *event, const json_t *fields);
/* Adds the HTTP rules, which depend on all runs, and frees the rest. */
void logged_network_finish(struct logged_network *network);
