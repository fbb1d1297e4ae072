/* What the rules of `cordon allow` mean for a sandbox that runs. */
#pragma once

#include "policy/net/rules.h"

/* The rule that allows it, or NULL. `destination` is the HOST:PORT of a question or a connection.
 */
const struct net_rule *rules_allow_destination(const struct net_rules *rules,
					       const char *destination);

/* A host's first HTTP rule forbids every other request to it. Whether `added` has such a rule. */
bool rules_would_narrow(const struct net_rules *rules, const struct net_rules *added);

/* A host that this rule of --allow-net covers and HTTP rules limit, or NULL. The caller frees it.
 */
char *rules_find_governed(const struct net_rules *rules, const char *rule);
