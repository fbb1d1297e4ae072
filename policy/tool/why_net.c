
#include "base/scoped.h"
#include "cli/status.h"
#include "policy/tool/endpoint.h"
#include "policy/tool/why.h"

static const struct in6_addr *find_pin(const struct net_rules *rules, const struct net_name *name)
{
	for (size_t i = 0; name && i < rules->pin_count; i++)
		if (text_equal(rules->pins[i].name.text, name->text))
			return &rules->pins[i].address;
	return NULL;
}

static struct answer judge(const struct policy *policy, const struct net_rules *rules,
			   struct net_destination destination)
{
	const struct net_decision decision = net_judge(rules, destination);
	scoped_free char *text = net_destination_text(destination);
	scoped_free char *remedy = net_rule_allowing(destination);

	if (decision.verdict == NET_DENIED)
		return why_answer(WHY_DENIED, "%s is covered by --deny-net %s", text,
				  decision.rule->written);
	if (decision.verdict == NET_NAMELESS)
		return why_answer(WHY_DENIED,
				  "%s is an address, " NET_NAMELESS_REASON
				  "; allow it with --allow-net %s",
				  text, remedy);
	if (decision.verdict == NET_SPECIAL)
		text_replace(&remedy, net_rule_allowing((struct net_destination){
					      NULL, destination.address, destination.port}));
	if (decision.verdict != NET_ALLOWED)
		return why_answer(WHY_DENIED, "no rule covers %s; allow it with --allow-net %s",
				  text, remedy);
	if (decision.rule->is_for_bucket)
		return why_answer(WHY_ALLOWED, "%s takes only '%s', for --allow-net %s", text,
				  net_rule_bucket(decision.rule->written), decision.rule->written);
	if (text_list_has(&policy->network.http, decision.rule->written))
		return why_answer(WHY_ALLOWED,
				  "%s takes only the requests of --allow-http, such as '%s'", text,
				  decision.rule->written);
	return why_answer(
		WHY_ALLOWED, "%s is covered by --allow-net %s%s", text, decision.rule->written,
		destination.address ? "" : ", unless it resolves to a private or denied address");
}

struct answer why_net(const struct policy *policy, const struct resolved_policy *resolved,
		      const char *destination)
{
	scoped_net_rules rules = {0};
	struct problem problem = {0};
	struct endpoint endpoint;

	(void)resolved;
	if (net_rules_parse(&rules, &policy->network, &problem) < 0)
		return why_answer(STATUS_FAILED, "%s", problem.text);
	if (!endpoint_parse(destination, &endpoint))
		return why_answer(STATUS_FAILED,
				  "'%s' is not HOST:PORT; write example.com:443, 192.0.2.7:22 or "
				  "[2001:db8::7]:22",
				  destination);

	struct net_destination asked = endpoint_destination(&endpoint);

	if (!asked.address)
		asked.address = find_pin(&rules, asked.name);
	return judge(policy, &rules, asked);
}
