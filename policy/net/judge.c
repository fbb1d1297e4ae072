#include "policy/net/judge.h"

#include "policy/net/http_rules.h"
#include "policy/net/presets.h"

static bool covers_port(const struct net_rule *rule, unsigned port)
{
	return rule->first_port <= port && port <= rule->last_port;
}

static bool covers_name(const struct net_rule *rule, const struct net_name *name)
{
	if (rule->kind == NET_RULE_DOMAIN)
		return net_name_below(name, rule->name.text);
	return rule->kind == NET_RULE_NAME && text_equal(name->text, rule->name.text);
}

static const struct net_rule *match_name(const struct net_rule_list *list,
					 const struct net_name *name, unsigned port)
{
	const struct net_rule *for_bucket = NULL;

	for (size_t i = 0; name && i < list->count; i++) {
		const struct net_rule *rule = &list->items[i];

		if (!covers_port(rule, port) || !covers_name(rule, name))
			continue;
		if (!rule->is_for_bucket)
			return rule;
		for_bucket = rule;
	}
	return for_bucket;
}

/* The rule of @public, if the list has it and it covers the destination. */
static const struct net_rule *match_public(const struct net_rule_list *list,
					   struct net_destination destination)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].kind != NET_RULE_PUBLIC)
			continue;
		if ((destination.name && net_name_is_localhost(destination.name)) ||
		    (destination.address && net_address_special(destination.address).kind))
			return NULL;
		return &list->items[i];
	}
	return NULL;
}

/* Ranges with a prefix shorter than `length` do not count. */
static const struct net_rule *match_address(const struct net_rule_list *list,
					    const struct in6_addr *address, unsigned port,
					    unsigned length)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct net_rule *rule = &list->items[i];

		if (rule->kind == NET_RULE_RANGE && covers_port(rule, port) &&
		    rule->range.length >= length && net_range_holds(&rule->range, address))
			return rule;
	}
	return NULL;
}

const struct net_rule *net_rule_list_match(const struct net_rule_list *list,
					   struct net_destination destination)
{
	const struct net_rule *rule = match_name(list, destination.name, destination.port);

	if (!rule)
		rule = match_public(list, destination);
	if (rule || !destination.address)
		return rule;

	const struct in6_addr inner = net_address_unwrap(destination.address);

	rule = match_address(list, destination.address, destination.port, 0);
	return rule ? rule : match_address(list, &inner, destination.port, 0);
}

static bool is_pinned(const struct net_rules *rules, struct net_destination destination)
{
	for (size_t i = 0; i < rules->pin_count; i++)
		if (text_equal(rules->pins[i].name.text, destination.name->text) &&
		    IN6_ARE_ADDR_EQUAL(&rules->pins[i].address, destination.address))
			return true;
	return false;
}

static struct net_decision allowed_by(const struct net_rule *rule)
{
	return (struct net_decision){rule ? NET_ALLOWED : NET_UNLISTED, rule};
}

/* By the rules that name a host or a range. */
static struct net_decision judge_listed(const struct net_rules *rules,
					struct net_destination destination)
{
	const struct net_rule *by_name =
		match_name(&rules->allow, destination.name, destination.port);

	if (!destination.address)
		return allowed_by(by_name);

	/* 0.0.0.0/0 means the Internet. It is no consent to the host's loopback or its LAN. */
	const struct net_special special = net_address_special(destination.address);
	const struct net_rule *by_address =
		match_address(&rules->allow, destination.address, destination.port, special.length);

	if (by_name && special.kind && !by_address && !is_pinned(rules, destination))
		return (struct net_decision){NET_SPECIAL, NULL};
	if (by_address && (!by_name || by_name->is_for_bucket))
		return allowed_by(by_address);
	return allowed_by(by_name);
}

static bool restricts_names(const struct net_rules *rules)
{
	for (size_t i = 0; i < rules->deny.count; i++)
		if (rules->deny.items[i].kind != NET_RULE_RANGE)
			return true;
	for (size_t i = 0; i < rules->http_count; i++) {
		const struct net_rule *host = rules->http[i].hosts.items;

		if (host->kind != NET_RULE_RANGE && !host->is_for_bucket)
			return true;
	}
	return false;
}

struct net_decision net_judge(const struct net_rules *rules, struct net_destination destination)
{
	const struct net_rule *denial = net_rule_list_match(&rules->deny, destination);

	if (denial)
		return (struct net_decision){NET_DENIED, denial};

	const struct net_decision listed = judge_listed(rules, destination);
	const struct net_rule *public =
		match_public(&rules->allow, (struct net_destination){.name = destination.name});

	if (!public || (listed.verdict == NET_ALLOWED && !listed.rule->is_for_bucket))
		return listed;
	if (!match_public(&rules->allow, destination))
		return destination.name && listed.verdict == NET_UNLISTED
			       ? (struct net_decision){NET_SPECIAL, NULL}
			       : listed;
	/* Nobody looks into a connection to an address, so it could lead to a restricted name. */
	if (!destination.name && restricts_names(rules))
		return (struct net_decision){NET_NAMELESS, NULL};
	return allowed_by(public);
}

struct net_decision net_judge_lookup(const struct net_rules *rules, const struct net_name *name)
{
	const struct net_rule *denial = match_name(&rules->deny, name, 443);

	for (size_t i = 0; i < rules->allow.count; i++) {
		const struct net_rule *rule = &rules->allow.items[i];

		if (!covers_name(rule, name) && rule->kind != NET_RULE_PUBLIC)
			continue;
		for (unsigned port = rule->first_port; port <= rule->last_port;
		     port = denial->last_port + 1U) {
			denial = match_name(&rules->deny, name, port);
			if (!denial)
				return allowed_by(rule);
		}
	}
	return (struct net_decision){denial ? NET_DENIED : NET_UNLISTED, denial};
}

char *net_destination_text(struct net_destination destination)
{
	if (!destination.name)
		return text_copy(net_address_format(destination.address, destination.port).text);
	if (destination.port == 0)
		return text_copy(destination.name->text);
	return text_format("%s:%u", destination.name->text, destination.port);
}

static const char *preset_allowing(const struct net_name *name, uint16_t port)
{
	scoped_net_rules all = {0};

	for (const struct net_preset *preset = net_presets; preset->name; preset++)
		net_rule_list_add(&all.allow, preset->name, NET_WEB_PORTS);

	const struct net_rule *rule = match_name(&all.allow, name, port ? port : 443);

	return rule ? rule->written : NULL;
}

static bool is_localhost(const struct in6_addr *address)
{
	const struct in6_addr ipv4 = net_address_of_ipv4(INADDR_LOOPBACK);

	return IN6_IS_ADDR_LOOPBACK(address) || IN6_ARE_ADDR_EQUAL(address, &ipv4);
}

char *net_rule_allowing(struct net_destination destination)
{
	if (!destination.name)
		return is_localhost(destination.address)
			       ? text_format("localhost:%u", destination.port)
			       : net_destination_text(destination);

	const char *preset = preset_allowing(destination.name, destination.port);

	return preset ? text_copy(preset) : net_destination_text(destination);
}

char *net_host_text(struct net_destination destination)
{
	if (!destination.name)
		return net_rule_allowing(destination);
	if (destination.port == 443)
		destination.port = 0;
	return net_destination_text(destination);
}
