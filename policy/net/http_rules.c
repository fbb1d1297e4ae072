#include "policy/net/http_rules.h"

#include <ctype.h>
#include <string.h>

#include "base/scoped.h"
#include "base/wire.h"
#include "policy/net/http_path.h"
#include "policy/net/http_token.h"

#define NOT_A_RULE "is not 'VERB HOST[:PORT]/GLOB'; write 'GET,POST api.example.com/v1/*'"

/* Verbs are case-sensitive, but one in a rule also stands for its spelling in capitals. */
static char *parse_verbs(const char *text, size_t size)
{
	scoped_free char *verbs = text_format(",%.*s,", (int)size, text);

	if (text_equal(verbs, ",*,"))
		return text_copy("*");
	for (char *letter = verbs; *letter; letter++) {
		if (*letter == ',' ? letter[1] == ','
				   : *letter == '*' || !http_is_token_byte((unsigned char)*letter))
			return NULL;
		*letter = (char)toupper((unsigned char)*letter);
	}
	return text_format("%s%.*s,", verbs, (int)size, text);
}

static const char *parse_place(struct http_rule *rule, const char *place)
{
	const char *path = strchr(place, '/');

	if (path && strstr(place, "://") == path - 1)
		return "has a URL; leave out its scheme, as in 'GET api.example.com/v1/*'";
	if (!path || place[0] == '@')
		return NOT_A_RULE;

	scoped_free char *host = must_have(strndup(place, (size_t)(path - place)));

	if (net_rule_list_add(&rule->hosts, host, NET_WEB_PORTS))
		return "has a bad host; write a name, an address or localhost, with an optional "
		       ":PORT";
	rule->glob = text_copy(path);
	if (http_path_resolve(rule->glob))
		return "has a path that no request may have; write a space as %20, and use no "
		       "backslash, # or double escape";
	return NULL;
}

static const char *add(struct net_rules *rules, const char *text, const char *preset)
{
	const size_t verbs_size = strcspn(text, " ");

	rules->http =
		must_have(reallocarray(rules->http, rules->http_count + 1, sizeof(*rules->http)));

	struct http_rule *rule = &rules->http[rules->http_count++];

	*rule = (struct http_rule){.verbs = parse_verbs(text, verbs_size)};

	const char *place = text + verbs_size + strspn(text + verbs_size, " ");
	const char *fault = rule->verbs ? parse_place(rule, place) : NOT_A_RULE;

	for (size_t i = 0; i < rule->hosts.count; i++) {
		rule->hosts.items[i].written = preset ? preset : text;
		rule->hosts.items[i].is_for_bucket = preset != NULL;
		net_rule_list_append(&rules->allow, &rule->hosts.items[i]);
	}
	return fault;
}

const char *http_rules_add(struct net_rules *rules, const char *text)
{
	return add(rules, text, NULL);
}

void http_rules_add_bucket(struct net_rules *rules, const char *text, const char *preset)
{
	add(rules, text, preset);
}

void http_rules_free(struct net_rules *rules)
{
	for (size_t i = 0; i < rules->http_count; i++) {
		free(rules->http[i].verbs);
		free(rules->http[i].hosts.items);
		free(rules->http[i].glob);
	}
	free(rules->http);
}

static bool has_wider_rule(const struct net_rules *rules, struct net_destination destination)
{
	const struct net_decision decision = net_judge(rules, destination);

	return decision.verdict == NET_ALLOWED && !decision.rule->is_for_bucket;
}

bool http_rules_govern(const struct net_rules *rules, struct net_destination destination)
{
	for (size_t i = 0; i < rules->http_count; i++) {
		const struct net_rule_list *hosts = &rules->http[i].hosts;
		const struct net_rule *host = &hosts->items[0];
		struct net_destination there = destination;

		if (host->is_for_bucket && has_wider_rule(rules, destination))
			continue;
		if (host->kind != NET_RULE_RANGE || !net_address_is_loopback(&host->range.base))
			there.port = host->first_port;
		if (net_rule_list_match(hosts, there))
			return true;
	}
	return false;
}

bool http_rules_allow(const struct net_rules *rules, struct net_destination destination,
		      const char *verb, const char *target)
{
	scoped_free char *listed = text_format(",%s,", verb);

	for (size_t i = 0; i < rules->http_count; i++) {
		const struct http_rule *rule = &rules->http[i];

		if ((text_equal(rule->verbs, "*") || strstr(rule->verbs, listed)) &&
		    net_rule_list_match(&rule->hosts, destination) &&
		    http_path_matches(rule->glob, target))
			return true;
	}
	return false;
}

char *http_rule_allowing(struct net_destination destination, const char *verb, const char *target)
{
	if (strchr(verb, '*'))
		return NULL;

	scoped_free char *host = net_host_text(destination);
	scoped_writer rule = {0};

	wire_print(&rule, "%s %s", verb, host);
	for (; *target && *target != '?'; target++)
		if (*target == '*')
			wire_print(&rule, "%%2A");
		else
			wire_put_u8(&rule, (uint8_t)*target);
	wire_put_u8(&rule, '\0');
	return text_copy(must_have(rule.failed ? NULL : rule.data));
}
