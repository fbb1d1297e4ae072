#include "policy/net/rules.h"

#include <errno.h>
#include <string.h>

#include "base/number.h"
#include "base/scoped.h"
#include "policy/net/http_rules.h"
#include "policy/net/presets.h"
#include "policy/net/secrets.h"

#define NOT_A_RULE                                                                                \
	"is not a rule; write example.com, *.example.com, 192.0.2.7 or 10.0.0.0/8, each with an " \
	"optional :PORT, or a preset such as @npm"
#define NOT_A_PORT "has a bad port; write a number from 1 to 65535, a range such as 8000-8100, or *"

/* Returns 0 unless all of `text` is a port. */
static uint16_t parse_port(const char *text)
{
	const int port = parse_index(text);

	return port > 0 && port <= UINT16_MAX ? (uint16_t)port : 0;
}

static bool parse_ports(char *text, struct net_rule *rule)
{
	if (text_equal(text, "*"))
		return true;

	const char *first = strsep(&text, "-");

	rule->first_port = parse_port(first);
	rule->last_port = parse_port(text ? text : first);
	return rule->first_port > 0 && rule->first_port <= rule->last_port;
}

/* Cuts off the ports and returns them, or NULL. An IPv6 address has them only after `]` or `/`. */
static char *split_ports(char *text)
{
	const char *address_end = strpbrk(text, "]/");
	char *colon = strrchr(text, ':');

	if (!colon || (colon != strchr(text, ':') && (!address_end || colon < address_end)))
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static const char *parse_host(const char *text, struct net_rule *rule)
{
	const int err = net_range_parse(text, &rule->range);

	if (err == -EDOM)
		return "has bits set beyond its prefix; write the first address of the range, or "
		       "drop the prefix";
	if (err == 0) {
		rule->kind = NET_RULE_RANGE;
		return NULL;
	}
	rule->kind = text_starts(text, "*.") ? NET_RULE_DOMAIN : NET_RULE_NAME;
	text += rule->kind == NET_RULE_DOMAIN ? strlen("*.") : 0;
	if (!net_name_parse(text, strlen(text), &rule->name))
		return NOT_A_RULE;
	if (net_name_below(&rule->name, "localhost") ||
	    (rule->kind == NET_RULE_DOMAIN && net_name_is_localhost(&rule->name)))
		return "names the loopback; write localhost:PORT for a port of the host's";
	return NULL;
}

void net_rule_list_append(struct net_rule_list *list, const struct net_rule *rule)
{
	list->items = must_have(reallocarray(list->items, list->count + 1, sizeof(*rule)));
	list->items[list->count++] = *rule;
}

static void append_host(struct net_rule_list *list, struct net_rule rule)
{
	if (rule.kind == NET_RULE_NAME && net_name_is_localhost(&rule.name)) {
		rule.kind = NET_RULE_RANGE;
		net_range_parse("127.0.0.1", &rule.range);
		net_rule_list_append(list, &rule);
		net_range_parse("::1", &rule.range);
	}
	net_rule_list_append(list, &rule);
}

static const char *add_rule(struct net_rule_list *list, const char *text, const char *written,
			    enum net_bare_ports bare)
{
	static const uint16_t web_ports[] = {80, 443};
	struct net_rule rule = {.first_port = 1, .last_port = UINT16_MAX, .written = written};

	if (strstr(text, "://"))
		return "is a URL; write only its host, and its port unless that is 80 or 443";

	scoped_free char *host = text_copy(text);
	char *ports = split_ports(host);
	const char *fault = parse_host(host, &rule);

	if (fault)
		return fault;
	if (ports && !parse_ports(ports, &rule))
		return NOT_A_PORT;
	if (ports || bare == NET_ALL_PORTS) {
		append_host(list, rule);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(web_ports); i++) {
		rule.first_port = rule.last_port = web_ports[i];
		append_host(list, rule);
	}
	return NULL;
}

const char *net_rule_list_add(struct net_rule_list *list, const char *text,
			      enum net_bare_ports bare)
{
	if (text[0] != '@')
		return add_rule(list, text, text, bare);

	if (text_equal(text, NET_PUBLIC)) {
		net_rule_list_append(list, &(struct net_rule){NET_RULE_PUBLIC, .first_port = 1,
							      .last_port = UINT16_MAX,
							      .written = NET_PUBLIC});
		return NULL;
	}

	const struct net_preset *preset = net_preset_find(text);

	if (!preset)
		return "is not a preset; choose @apt, @crates, @github, @go, @maven, @npm, @pypi "
		       "or "
		       "@public";
	for (const char *const *rule = preset->rules; *rule; rule++)
		add_rule(list, *rule, preset->name, bare);
	return NULL;
}

const char *net_rule_bucket(const char *text)
{
	const struct net_preset *preset = net_preset_find(text);

	return preset ? preset->bucket : NULL;
}

static bool is_denied(const struct net_rules *rules, const char *preset)
{
	for (size_t i = 0; i < rules->deny.count; i++)
		if (text_equal(rules->deny.items[i].written, preset))
			return true;
	return false;
}

/* To deny a preset is to leave its bucket out, since the server is not the preset's alone. */
const char *net_rules_allow(struct net_rules *rules, const char *text)
{
	const char *bucket = net_rule_bucket(text);

	if (bucket && !rules->lacks_broker && !is_denied(rules, text))
		http_rules_add_bucket(rules, bucket, text);
	return net_rule_list_add(&rules->allow, text, NET_WEB_PORTS);
}

static const char *add_denied(struct net_rules *rules, const char *text)
{
	if (text_equal(text, NET_PUBLIC))
		return "denies what is refused anyway unless a rule allows it; drop that rule "
		       "instead";
	return net_rule_list_add(&rules->deny, text, NET_ALL_PORTS);
}

static const char *add_pin(struct net_rules *rules, const char *text)
{
	const char *colon = strchr(text, ':');
	struct net_pin pin;

	if (!colon || !net_name_parse(text, (size_t)(colon - text), &pin.name) ||
	    !net_address_parse(colon + 1, &pin.address))
		return "is not NAME:ADDRESS; write db.internal:10.0.0.5 or db.internal:fd00::5";
	if (net_name_is_localhost(&pin.name))
		return "would redefine localhost; choose another name";
	rules->pins = must_have(reallocarray(rules->pins, rules->pin_count + 1, sizeof(pin)));
	rules->pins[rules->pin_count++] = pin;
	return NULL;
}

static const char *add_publication(struct net_rules *rules, const char *text)
{
	scoped_free char *copy = text_copy(text);
	char *guests = copy;
	char *hosts = strsep(&guests, ":");
	const bool takes_free_ports = text_equal(hosts, "0");
	struct net_rule host = {0};
	struct net_rule guest = {0};

	if (!guests || strchr(text, '*') || !parse_ports(guests, &guest) ||
	    (!takes_free_ports && !parse_ports(hosts, &host)))
		return "is not HOSTPORT:PORT; write two ports from 1 to 65535, such as 8080:3000, "
		       "two "
		       "ranges, such as 8080-8082:3000-3002, or 0:3000 for a free port";

	const unsigned count = 1U + guest.last_port - guest.first_port;

	if (!takes_free_ports && 1U + host.last_port - host.first_port != count)
		return "has ranges of different lengths; give each port one of the host's, or "
		       "write 0 "
		       "for free ones";
	if (rules->published_count + count > NET_MOST_PUBLISHED)
		return "makes more than 128 published ports; publish fewer";
	for (unsigned i = 0; i < count; i++)
		rules->published[rules->published_count++] = (struct net_publication){
			takes_free_ports ? 0 : (uint16_t)(host.first_port + i),
			(uint16_t)(guest.first_port + i)};
	return NULL;
}

/* What follows the = of a secret may be its value, and is not repeated. */
static int refuse(const char *option, const char *value, const char *fault, struct problem *problem)
{
	const size_t size = text_starts(option, "secret") ? strcspn(value, "=") : strlen(value);

	return problem_set(problem, -EINVAL, "--%s '%.*s%s' %s", option,
			   size < 300 ? (int)size : 300, value, value[size] ? "=..." : "", fault);
}

bool net_settings_ask_for_broker(const struct net_settings *settings)
{
	return settings->http.count > 0 || settings->secrets.count > 0;
}

bool net_settings_need_broker(const struct net_settings *settings)
{
	for (size_t i = 0; i < settings->allow.count && !settings->lacks_broker; i++)
		if (net_rule_bucket(settings->allow.items[i]))
			return true;
	return net_settings_ask_for_broker(settings);
}

bool net_settings_need_internet(const struct net_settings *settings)
{
	return settings->allow.count > 0 || settings->http.count > 0 || settings->ask;
}

int net_rules_parse(struct net_rules *rules, const struct net_settings *settings,
		    struct problem *problem)
{
	const struct {
		const char *name;
		const struct text_list *values;
		size_t most;
		const char *(*add)(struct net_rules *rules, const char *text);
	} kinds[] = {
		{"deny-net", &settings->deny, NET_MOST_VALUES, add_denied},
		{"allow-net", &settings->allow, NET_MOST_VALUES, net_rules_allow},
		{"add-host", &settings->hosts, NET_MOST_VALUES, add_pin},
		{"publish", &settings->publish, NET_MOST_PUBLISHED, add_publication},
		{"allow-http", &settings->http, NET_MOST_VALUES, http_rules_add},
		{"secret", &settings->secrets, NET_MOST_SECRETS, secrets_add_host},
		{"secret-from", &settings->secret_commands, NET_MOST_SECRETS, secrets_add_command},
	};

	rules->lacks_broker = settings->lacks_broker;
	rules->is_open_ended = settings->ask || settings->learns;
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		const struct text_list *values = kinds[i].values;

		if (values->count > kinds[i].most)
			return problem_set(problem, -E2BIG,
					   "--%s is given %zu times; give it at most %zu times",
					   kinds[i].name, values->count, kinds[i].most);
		for (size_t j = 0; j < values->count; j++) {
			const char *fault = kinds[i].add(rules, values->items[j]);

			if (fault)
				return refuse(kinds[i].name, values->items[j], fault, problem);
		}
	}
	return 0;
}

void net_rules_free(struct net_rules *rules)
{
	free(rules->allow.items);
	free(rules->deny.items);
	free(rules->pins);
	http_rules_free(rules);
	secrets_free(rules);
	*rules = (struct net_rules){0};
}
