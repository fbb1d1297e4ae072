#include "policy/net/secrets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/scoped.h"
#include "policy/net/http_token.h"

enum {
	LONGEST_PLACE = 128
};

/* The length of the variable's name that `text` starts with, if `end` follows it; else 0. */
static size_t name_size(const char *text, char end)
{
	size_t size = 0;

	while (isalnum((unsigned char)text[size]) || text[size] == '_')
		size++;
	return text[size] == end && text[size + 1] && !isdigit((unsigned char)text[0]) ? size : 0;
}

static struct secret_rule *find(const struct net_rules *rules, const char *name, size_t size)
{
	for (size_t i = 0; i < rules->secret_count; i++)
		if (strncmp(rules->secrets[i].name, name, size) == 0 &&
		    !rules->secrets[i].name[size])
			return &rules->secrets[i];
	return NULL;
}

static struct secret_rule *enter(struct net_rules *rules, const char *name, size_t size)
{
	struct secret_rule *secret = find(rules, name, size);

	if (secret)
		return secret;
	rules->secrets =
		must_have(reallocarray(rules->secrets, rules->secret_count + 1, sizeof(*secret)));
	secret = &rules->secrets[rules->secret_count++];
	*secret = (struct secret_rule){.name = must_have(strndup(name, size))};
	return secret;
}

static struct net_destination destination_of(const struct net_rules *rules,
					     const struct net_rule *host)
{
	if (host->kind == NET_RULE_RANGE)
		return (struct net_destination){.address = &host->range.base};
	for (size_t i = 0; i < rules->pin_count; i++)
		if (text_equal(rules->pins[i].name.text, host->name.text))
			return (struct net_destination){&host->name, &rules->pins[i].address, 0};
	return (struct net_destination){.name = &host->name};
}

/* Deny rules do not count, so that one can be added to a finished policy. */
static bool is_allowed(const struct net_rules *rules, const struct net_rule *host)
{
	struct net_destination destination = destination_of(rules, host);

	for (size_t i = 0; i < rules->allow.count; i++) {
		const struct net_rule_list one = {&rules->allow.items[i], 1};

		destination.port = one.items->first_port > host->first_port ? one.items->first_port
									    : host->first_port;
		if (destination.port <= host->last_port && net_rule_list_match(&one, destination))
			return true;
	}
	return false;
}

bool secret_place_is_valid(const char *text)
{
	if (strlen(text) > LONGEST_PLACE)
		return false;
	if (text_starts(text, SECRET_HEADER))
		return http_is_token(text + strlen(SECRET_HEADER));
	if (!text_starts(text, SECRET_QUERY) || !text[strlen(SECRET_QUERY)])
		return false;
	while (isgraph((unsigned char)*text) && !strchr("&;=#", *text))
		text++;
	return !*text;
}

static void add_place(struct secret_rule *secret, const char *text, size_t first_host)
{
	struct secret_place place = {.text = text};

	for (size_t i = first_host; i < secret->hosts.count; i++)
		net_rule_list_append(&place.hosts, &secret->hosts.items[i]);
	secret->places =
		must_have(reallocarray(secret->places, secret->place_count + 1, sizeof(place)));
	secret->places[secret->place_count++] = place;
}

const char *secrets_add_host(struct net_rules *rules, const char *text)
{
	const size_t size = name_size(text, '@');

	if (size == 0)
		return "is not NAME@HOST[:PORT]; write API_KEY@api.example.com, and keep the value "
		       "in that variable";

	const char *host_end = strchrnul(text, ' ');
	const char *place = host_end + strspn(host_end, " ");
	scoped_free char *host =
		must_have(strndup(text + size + 1, (size_t)(host_end - text) - size - 1));
	struct secret_rule *secret = enter(rules, text, size);
	struct net_rule_list *hosts = &secret->hosts;
	const size_t first = hosts->count;

	if (strpbrk(host, "*/@") || net_rule_list_add(hosts, host, NET_ALL_PORTS))
		return "must name one host; write a name, an address or localhost, with an "
		       "optional :PORT and no wildcard";
	if (*place && !secret_place_is_valid(place))
		return "has a bad place; after the host and a space, write header:NAME or "
		       "query:NAME";
	for (size_t i = first; i < hosts->count; i++)
		hosts->items[i].written = text;
	if (*place)
		add_place(secret, place, first);
	for (size_t i = first; i < hosts->count; i++)
		if (rules->is_open_ended || is_allowed(rules, &hosts->items[i]))
			return NULL;
	return "names a host that is not allowed; add --allow-http or --allow-net for it";
}

const char *secrets_add_command(struct net_rules *rules, const char *text)
{
	const size_t size = name_size(text, '=');
	struct secret_rule *secret = find(rules, text, size);

	if (size == 0)
		return "is not NAME=COMMAND; write GH_TOKEN='gh auth token'";
	if (!secret)
		return "has no host to go to; add --secret NAME@HOST";
	if (secret->command)
		return "is the second command for that name; keep one";
	secret->command = text + size + 1;
	return NULL;
}

void secrets_free(struct net_rules *rules)
{
	for (size_t i = 0; i < rules->secret_count; i++) {
		for (size_t j = 0; j < rules->secrets[i].place_count; j++)
			free(rules->secrets[i].places[j].hosts.items);
		free(rules->secrets[i].places);
		free(rules->secrets[i].name);
		free(rules->secrets[i].hosts.items);
	}
	free(rules->secrets);
}

static bool is_among(const struct net_rule_list *hosts, struct net_destination destination)
{
	if (destination.name)
		destination.address = NULL;
	return net_rule_list_match(hosts, destination) != NULL;
}

bool secret_goes_to(const struct secret_rule *secret, struct net_destination destination)
{
	return is_among(&secret->hosts, destination);
}

bool secret_has_place(const struct secret_rule *secret, struct net_destination destination,
		      const char *place)
{
	const bool is_header = text_starts(place, SECRET_HEADER);

	for (size_t i = 0; i < secret->place_count; i++) {
		const char *named = secret->places[i].text;

		if ((is_header ? strcasecmp(named, place) : strcmp(named, place)) == 0 &&
		    is_among(&secret->places[i].hosts, destination))
			return true;
	}
	return false;
}

bool secrets_go_to(const struct net_rules *rules, struct net_destination destination)
{
	for (size_t i = 0; i < rules->secret_count; i++)
		if (secret_goes_to(&rules->secrets[i], destination))
			return true;
	return false;
}

bool secret_is_usable(const char *value)
{
	size_t size = 0;

	while (value[size] >= ' ' && value[size] <= '~')
		size++;
	return !value[size] && size >= SECRET_SHORTEST && size <= SECRET_LONGEST;
}
