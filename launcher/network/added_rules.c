#include "launcher/network/added_rules.h"

#include <string.h>

#include "base/scoped.h"
#include "policy/net/http_rules.h"

const struct net_rule *rules_allow_destination(const struct net_rules *rules,
					       const char *destination)
{
	scoped_net_rules parsed = {0};

	if (net_rule_list_add(&parsed.allow, destination, NET_WEB_PORTS))
		return NULL;

	const struct net_rule *exact = parsed.allow.items;
	const bool is_name = exact->kind == NET_RULE_NAME;
	const struct net_destination wanted = {is_name ? &exact->name : NULL,
					       is_name ? NULL : &exact->range.base,
					       exact->first_port};
	const struct net_decision decision = net_judge(rules, wanted);

	return decision.verdict == NET_ALLOWED ? decision.rule : NULL;
}

/* A destination that the rule covers. A domain has no rule of its own name, so `name` gets one. */
static struct net_destination example_of(const struct net_rule *rule, struct net_name *name)
{
	if (rule->kind == NET_RULE_RANGE)
		return (struct net_destination){NULL, &rule->range.base, rule->first_port};

	scoped_free char *text = text_format(
		"%s%s", rule->kind == NET_RULE_DOMAIN ? "any-name." : "", rule->name.text);

	if (!net_name_parse(text, strlen(text), name))
		*name = rule->name;
	return (struct net_destination){name, NULL, rule->first_port};
}

static bool narrows_any(const struct net_rules *rules, const struct net_rules *added,
			const struct net_rule_list *hosts)
{
	for (size_t i = 0; i < hosts->count; i++) {
		struct net_name name;
		const struct net_destination there = example_of(&hosts->items[i], &name);

		if (net_judge(rules, there).verdict == NET_ALLOWED &&
		    !http_rules_govern(rules, there) && http_rules_govern(added, there))
			return true;
	}
	return false;
}

bool rules_would_narrow(const struct net_rules *rules, const struct net_rules *added)
{
	return narrows_any(rules, added, &added->allow) || narrows_any(rules, added, &rules->allow);
}

/* Only a rule for every verb and path allows a request as unlikely as this. */
static bool allows_every_request(const struct net_rules *rules, struct net_destination destination)
{
	return http_rules_allow(rules, destination, "ANY-VERB", "/any-name/any-name");
}

/* A preset's own bucket is limited by design. */
static char *find_governed(const struct net_rules *rules, const struct net_rule_list *added,
			   const struct net_rule_list *hosts)
{
	/* A bare name is listed for port 80 and then 443, which gives the remedy that covers both.
	 */
	for (size_t i = hosts->count; i-- > 0;) {
		const struct net_rule *host = &hosts->items[i];
		struct net_name name;
		const struct net_destination there = example_of(host, &name);

		if (host->is_for_bucket || !net_rule_list_match(added, there) ||
		    !http_rules_govern(rules, there) || allows_every_request(rules, there))
			continue;

		scoped_free char *text = net_host_text(there);

		return host->kind == NET_RULE_DOMAIN ? text_format("*%s", strchrnul(text, '.'))
						     : move_pointer(&text);
	}
	return NULL;
}

char *rules_find_governed(const struct net_rules *rules, const char *rule)
{
	scoped_net_rules added = {0};
	char *host = NULL;

	if (net_rule_list_add(&added.allow, rule, NET_WEB_PORTS))
		return NULL;
	for (size_t i = 0; i < rules->http_count && !host; i++)
		host = find_governed(rules, &added.allow, &rules->http[i].hosts);
	return host ? host : find_governed(rules, &added.allow, &added.allow);
}
