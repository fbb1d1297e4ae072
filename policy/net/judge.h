/* The network policy: whether a name may be resolved, or a destination dialled. */
#pragma once

#include "policy/net/rules.h"

enum net_verdict {
	NET_UNLISTED, /* no rule allows it */
	NET_DENIED,
	NET_SPECIAL,  /* an allowed name leads to an address that needs a rule of its own */
	NET_NAMELESS, /* @public would allow the address, but for the rules that restrict names */
	NET_ALLOWED,
};

#define NET_NAMELESS_REASON "which @public allows only by name, since other rules restrict names"

struct net_decision {
	enum net_verdict verdict;
	const struct net_rule *rule; /* the one that allowed or denied */
};

/* A name, an address, or a name and one address that it resolved to. */
struct net_destination {
	const struct net_name *name;
	const struct in6_addr *address;
	uint16_t port;
};

struct net_decision net_judge(const struct net_rules *rules, struct net_destination destination);

/* For a name that is allowed. A proxy could resolve it to a private address, unseen. */
static inline bool net_proxy_may_resolve(struct net_decision decision)
{
	return decision.rule->kind != NET_RULE_PUBLIC;
}

/* A name may be resolved if it is allowed on some port. */
struct net_decision net_judge_lookup(const struct net_rules *rules, const struct net_name *name);

/* The first rule that covers the destination's name or its address, or NULL. */
const struct net_rule *net_rule_list_match(const struct net_rule_list *list,
					   struct net_destination destination);

/* NAME:PORT, or ADDRESS:PORT if there is no name; with no port if it is 0. The caller frees it. */
char *net_destination_text(struct net_destination destination);

/* As a URL or an HTTP rule would have it: a name goes without port 443. The caller frees it. */
char *net_host_text(struct net_destination destination);

/* The preset, or else the rule, that would allow it. The caller frees it. */
char *net_rule_allowing(struct net_destination destination);
