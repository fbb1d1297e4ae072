/* --allow-http: which requests a host may get. */
#pragma once

#include "policy/net/judge.h"

struct http_rule {
	char *verbs; /* "*", or a list with a comma before and after each */
	struct net_rule_list hosts;
	char *glob;
};

/* Also opens the rule's host. Returns NULL, or what is wrong with it and the remedy. */
const char *http_rules_add(struct net_rules *rules, const char *text);
/* Such a rule governs its host only while nothing else allows that. */
void http_rules_add_bucket(struct net_rules *rules, const char *text, const char *preset);
void http_rules_free(struct net_rules *rules);

/*
 * Whether some rule is about this host, on whichever port. Each port of the loopback counts as a
 * host of its own.
 */
bool http_rules_govern(const struct net_rules *rules, struct net_destination destination);

/* `target` has been through http_path_resolve(). */
bool http_rules_allow(const struct net_rules *rules, struct net_destination destination,
		      const char *verb, const char *target);

/* The rule that would allow just this path, or NULL if there is none. The caller frees it. */
char *http_rule_allowing(struct net_destination destination, const char *verb, const char *target);
