/*
 * A run's own rules are read too. They tell a request that was allowed from one that the broker
 * refused, and a host that was open from one that took only some requests.
 */
#include "policy/tool/logged_network.h"

#include <string.h>

#include "base/scoped.h"
#include "policy/net/http_rules.h"
#include "policy/net/secrets.h"
#include "policy/tool/audit_source.h"
#include "policy/tool/endpoint.h"

/* Returns the run's copy of the value, or NULL. */
static const char *adopt(struct logged_network *network, const char *key, struct text_list *list,
			 const char *value)
{
	if (value && list->count < NET_MOST_VALUES && draft_value_is_valid(key, value)) {
		text_list_add(list, text_copy(value));
		return list->items[list->count - 1];
	}
	network->has_unreadable_rule |= list == &network->run.network.http;
	return NULL;
}

static void end_run(struct logged_network *network)
{
	net_rules_free(&network->rules);
	policy_free(&network->run);
	network->has_unreadable_rule = false;
}

void logged_network_begin_run(struct logged_network *network, const json_t *policy)
{
	static const char *const keys[] = {"allow-net", "allow-http",	"add-host",
					   "secret",	"allow-socket", "publish"};

	end_run(network);
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		const json_t *values = json_object_get(policy, keys[i]);
		void *list = (char *)&network->run + setting_find(policy_settings, keys[i])->offset;

		for (size_t j = 0; j < json_array_size(values); j++)
			adopt(network, keys[i], list, json_string_value(json_array_get(values, j)));
	}
	network->run.network.ask = true;
	network->has_unreadable_rule |=
		net_rules_parse(&network->rules, &network->run.network, &(struct problem){0}) < 0;
}

static void take_grant(struct logged_network *network, const json_t *fields)
{
	const char *option = field_text(fields, "option");
	const char *key = option + strspn(option, "-");
	const char *rule = field_text(fields, "rule");
	struct net_settings *settings = &network->run.network;

	if (text_equal(key, "allow-http")) {
		rule = adopt(network, key, &settings->http, rule);
		if (rule)
			http_rules_add(&network->rules, rule);
	} else if (text_equal(key, "allow-net")) {
		rule = adopt(network, key, &settings->allow, rule);
		if (rule)
			net_rules_allow(&network->rules, rule);
	} else if (text_equal(key, "publish")) {
		adopt(network, key, &settings->publish, rule);
	}
}

static bool allows(const struct net_rules *rules, struct net_destination destination)
{
	return net_judge(rules, destination).verdict == NET_ALLOWED;
}

static void add_address(struct logged_network *network, struct net_destination destination)
{
	scoped_free char *rule = net_rule_allowing(destination);

	if (!net_address_special(destination.address).kind)
		draft_add(network->draft, "allow-net", rule, "", true);
	else
		draft_add(network->draft, "allow-net", rule,
			  net_address_is_loopback(destination.address)
				  ? "SENSITIVE: a service of this host"
				  : "SENSITIVE: not on the Internet",
			  allows(&network->rules, destination));
}

/* Returns whether the run had any --add-host for the name. */
static bool add_pins(struct logged_network *network, const struct net_name *name)
{
	bool is_pinned = false;

	for (size_t i = 0; i < network->rules.pin_count; i++) {
		const struct net_pin *pin = &network->rules.pins[i];

		if (!text_equal(pin->name.text, name->text))
			continue;

		scoped_free char *value =
			text_format("%s:%s", name->text, net_address_format(&pin->address, 0).text);

		draft_add(network->draft, "add-host", value,
			  net_address_special(&pin->address).kind ? "SENSITIVE: not on the Internet"
								  : "",
			  true);
		is_pinned = true;
	}
	return is_pinned;
}

/* A name that leads to a private address needs more than its own rule. A proxy's address does not.
 */
static void add_route(struct logged_network *network, struct net_destination named,
		      const char *peer_text)
{
	struct endpoint peer;

	if (add_pins(network, named.name) || !endpoint_parse(peer_text, &peer) || peer.has_name ||
	    peer.port != named.port)
		return;

	const struct net_destination real = endpoint_destination(&peer);

	if (net_address_special(&peer.address).kind && allows(&network->rules, real) &&
	    !allows(network->given, real))
		add_address(network, real);
}

static void take_outbound(struct logged_network *network, const json_t *fields)
{
	const char *text = field_text(fields, "destination");
	struct endpoint endpoint;

	/* Nothing but one host and one port becomes a rule: no wildcard, range or preset. */
	if (!endpoint_parse(text, &endpoint)) {
		if (strstr(text, "${"))
			draft_add(network->draft, "allow-net", text, "", false);
		return;
	}

	const struct net_destination destination = endpoint_destination(&endpoint);
	const enum net_verdict given = net_judge(network->given, destination).verdict;

	if (given == NET_DENIED)
		return;
	if (destination.name)
		add_route(network, destination, field_text(fields, "address"));
	if (given == NET_ALLOWED || http_rules_govern(&network->rules, destination))
		return;

	scoped_free char *rule = net_destination_text(destination);

	if (network->has_unreadable_rule)
		draft_add(network->draft, "allow-net", rule,
			  "the run may have had an HTTP rule for it", false);
	else if (destination.name)
		draft_add(network->draft, "allow-net", rule, "", true);
	else
		add_address(network, destination);
}

static void add_all(struct draft *draft, const char *key, const struct text_list *values,
		    const char *remark)
{
	for (size_t i = 0; i < values->count; i++)
		draft_add(draft, key, values->items[i], remark, true);
}

/* The log has the path with its links resolved, and the guest needs it as it was given. */
static void take_socket(struct logged_network *network, const char *path)
{
	static const char remark[] = "SENSITIVE: a socket of the host can lead anywhere";
	const struct text_list *sockets = &network->run.network.sockets;

	if (text_list_has(sockets, path))
		draft_add(network->draft, "allow-socket", path, remark, true);
	else
		for (size_t i = 0; i < sockets->count; i++)
			draft_add(network->draft, "allow-socket", sockets->items[i], remark,
				  sockets->count == 1 && sockets->items[i][0] == '/');
}

static void add_secrets(struct logged_network *network, struct net_destination destination,
			const json_t *names)
{
	for (size_t i = 0; i < network->rules.secret_count; i++) {
		const struct secret_rule *secret = &network->rules.secrets[i];
		const struct net_rule *rule = net_rule_list_match(&secret->hosts, destination);

		for (size_t j = 0; rule && j < json_array_size(names); j++) {
			const char *name = json_string_value(json_array_get(names, j));

			if (name && text_equal(name, secret->name))
				draft_add(network->draft, "secret", rule->written,
					  "SENSITIVE: it sends a value of yours there", true);
		}
	}
}

/* As written, or NULL. */
static const char *find_http_rule(const struct net_rules *rules, struct net_destination destination,
				  const char *verb, const char *path)
{
	for (size_t i = 0; i < rules->http_count; i++) {
		const struct net_rule *host = rules->http[i].hosts.items;

		if (http_rules_allow(&(struct net_rules){.http = &rules->http[i], .http_count = 1},
				     destination, verb, path))
			return host->is_for_bucket ? net_rule_bucket(host->written) : host->written;
	}
	return NULL;
}

static void take_request(struct logged_network *network, const json_t *fields)
{
	const char *verb = field_text(fields, "verb");
	const char *path = field_text(fields, "path");
	struct endpoint endpoint;

	if (!endpoint_parse(field_text(fields, "host"), &endpoint))
		return;

	const struct net_destination destination = endpoint_destination(&endpoint);
	const enum net_verdict given = net_judge(network->given, destination).verdict;
	const bool is_governed = http_rules_govern(&network->rules, destination);
	const char *rule =
		is_governed ? find_http_rule(&network->rules, destination, verb, path) : NULL;

	if (given == NET_DENIED || (is_governed && !rule))
		return;
	add_secrets(network, destination, json_object_get(fields, "secrets"));
	if (rule && given != NET_ALLOWED)
		logged_requests_add(&network->requests, rule, destination, verb, path);
}

void logged_network_take(struct logged_network *network, const char *event, const json_t *fields)
{
	const char *kind = text_equal(event, "connect") ? field_text(fields, "kind") : "";

	if (text_equal(event, "allow"))
		take_grant(network, fields);
	else if (text_equal(event, "request"))
		take_request(network, fields);
	else if (text_equal(kind, "outbound"))
		take_outbound(network, fields);
	else if (text_equal(kind, "socket"))
		take_socket(network, field_text(fields, "destination"));
	else if (text_equal(kind, "published"))
		add_all(network->draft, "publish", &network->run.network.publish,
			"every user of the host can connect");
}

void logged_network_finish(struct logged_network *network)
{
	logged_requests_finish(&network->requests, network->draft);
	end_run(network);
}
