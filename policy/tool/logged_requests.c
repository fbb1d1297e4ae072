#include "policy/tool/logged_requests.h"

#include <string.h>

#include "base/scoped.h"
#include "policy/net/http_rules.h"

enum {
	MOST_USES = 1024,
	MOST_EXACT_RULES = 16,
	LONGEST_EXACT_RULE = 512, /* well below where the log cuts a path */
};

static struct rule_use *find_use(struct logged_requests *requests, const char *rule,
				 struct net_destination destination)
{
	struct rule_use fresh = {
		.endpoint = {.has_name = destination.name != NULL, .port = destination.port}};

	if (destination.name)
		fresh.endpoint.name = *destination.name;
	else
		fresh.endpoint.address = *destination.address;
	vector_for_each(use, &requests->uses)
		if (text_equal(use->rule, rule) && use->endpoint.port == destination.port &&
		    text_equal(use->endpoint.name.text, fresh.endpoint.name.text) &&
		    IN6_ARE_ADDR_EQUAL(&use->endpoint.address, &fresh.endpoint.address))
			return use;
	if (requests->uses.count == MOST_USES)
		return NULL;
	fresh.rule = text_copy(rule);
	must_have(vector_push(&requests->uses, fresh) ? fresh.rule : NULL);
	return &requests->uses.items[requests->uses.count - 1];
}

/* With its port, since a bare name would stand for port 80 too. */
static char *host_of(struct net_destination destination)
{
	return destination.name ? net_destination_text(destination)
				: net_rule_allowing(destination);
}

void logged_requests_add(struct logged_requests *requests, const char *rule,
			 struct net_destination destination, const char *verb, const char *path)
{
	struct rule_use *use = find_use(requests, rule, destination);

	requests->is_overfull |= !use;
	if (!use || use->needs_whole_rule)
		return;

	scoped_free char *host = host_of(destination);
	scoped_free char *exact = text_format("%s %s%s", verb, host, path);

	if (text_list_has(&use->exact, exact))
		return;
	/* A guest's * or comma would be a wildcard or a list, and a mask would match nothing. */
	if (use->exact.count == MOST_EXACT_RULES || strlen(exact) > LONGEST_EXACT_RULE ||
	    path[0] != '/' || strpbrk(verb, ", ") || strpbrk(exact, "*\\") || strstr(exact, "${") ||
	    !draft_value_is_valid("allow-http", exact))
		use->needs_whole_rule = true;
	else
		text_list_add(&use->exact, move_pointer(&exact));
}

/* An HTTP rule holds on all of a host's ports, so it would take away what another run needed. */
static bool is_open_elsewhere(const struct draft *draft, const struct rule_use *use)
{
	scoped_net_rules narrowed = {0};
	const char *open;
	json_t *entry;

	http_rules_add(&narrowed, use->needs_whole_rule ? use->rule : use->exact.items[0]);
	json_object_foreach(json_object_get(draft->keys, "allow-net"), open, entry) {
		struct endpoint endpoint;

		if (endpoint_parse(open, &endpoint) &&
		    http_rules_govern(&narrowed, endpoint_destination(&endpoint)))
			return true;
	}
	return false;
}

static void add_use(struct draft *draft, const struct rule_use *use)
{
	const struct net_destination destination = endpoint_destination(&use->endpoint);
	scoped_free char *host = host_of(destination);
	const char *remark = destination.address && net_address_special(destination.address).kind
				     ? "SENSITIVE: not on the Internet"
				     : "";

	if (is_open_elsewhere(draft, use))
		draft_add(draft, "allow-net", host, remark, true);
	else if (use->needs_whole_rule)
		draft_add(draft, "allow-http", use->rule,
			  "the run's own rule, since its requests cannot all be listed", true);
	else
		for (size_t i = 0; i < use->exact.count; i++)
			draft_add(draft, "allow-http", use->exact.items[i], remark, true);
}

void logged_requests_finish(struct logged_requests *requests, struct draft *draft)
{
	draft->is_overfull |= requests->is_overfull;
	vector_for_each(use, &requests->uses) {
		add_use(draft, use);
		free(use->rule);
		text_list_free(&use->exact);
	}
	vector_clear(&requests->uses);
}
