#include "netstack-shim/egress/broker/request_filter.h"

#include <string.h>

#include "base/number.h"
#include "base/scoped.h"
#include "netstack-shim/egress/broker/placeholder.h"
#include "policy/net/http_path.h"
#include "policy/net/http_rules.h"
#include "policy/net/secrets.h"

/* Frameworks let these stand in for what was checked. */
static const char *const host_overrides[] = {
	"X-Forwarded-Host", "X-Host", "X-HTTP-Host-Override", "X-Original-Host", "Forwarded", NULL,
};
static const char *const rule_overrides[] = {
	"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override",
	"X-Original-URL",	  "X-Rewrite-URL", NULL,
};

static struct request_verdict refusal(enum http_status status, char *reason)
{
	return (struct request_verdict){.status = status, .reason = reason};
}

static bool is_own_host(struct net_destination destination, const char *value, bool *says_localhost)
{
	scoped_free char *host = text_copy(value);
	char *colon = strchr(host[0] == '[' ? strchrnul(host, ']') : host, ':');
	struct net_name name;
	struct in6_addr address;

	if (colon && parse_index(colon + 1) != destination.port)
		return false;
	if (colon)
		*colon = '\0';
	if (!net_name_parse(host, strlen(host), &name))
		return !destination.name && net_address_parse(host, &address) &&
		       IN6_ARE_ADDR_EQUAL(&address, destination.address);
	if (destination.name)
		return text_equal(name.text, destination.name->text);
	*says_localhost = text_equal(name.text, "localhost");
	return *says_localhost && net_address_is_loopback(destination.address);
}

static struct request_verdict check_host(const struct request_filter *filter,
					 const struct http_message *request)
{
	const char *host = http_message_find(request, "Host");
	struct request_verdict verdict = {0};

	if (!host || http_message_count(request, "Host") > 1)
		return refusal(HTTP_STATUS_BAD_REQUEST,
			       text_copy("without exactly one Host field"));
	if (!is_own_host(filter->destination, host, &verdict.says_localhost))
		return refusal(HTTP_STATUS_FORBIDDEN,
			       text_format("with a Host field for another host, %.255s", host));
	return verdict;
}

static char *find_override(const struct http_message *request, bool is_governed)
{
	for (size_t i = 0; i < request->field_count; i++) {
		const char *name = request->fields[i].name;

		if (http_name_in(name, host_overrides) ||
		    (is_governed && http_name_in(name, rule_overrides)))
			return text_format("with the field %s, which could change what it means",
					   name);
	}
	return NULL;
}

static char *find_stray_placeholder(const struct request_filter *filter,
				    const struct http_message *request)
{
	for (size_t i = 0; i < filter->rules->secret_count; i++) {
		const struct secret_rule *secret = &filter->rules->secrets[i];
		const bool belongs = secret_goes_to(secret, filter->destination);

		if ((!belongs || !filter->is_tls) &&
		    placeholder_is_seen(request, filter->placeholders->items[i]))
			return text_format("with the placeholder of %s, which %s", secret->name,
					   belongs ? "is sent only over HTTPS"
						   : "--secret does not give to that host");
	}
	return NULL;
}

static char *find_stale_placeholder(const struct request_filter *filter,
				    const struct http_message *request)
{
	if (!placeholder_is_stale(request, filter->placeholders))
		return NULL;
	for (size_t i = 0; i < filter->rules->secret_count; i++)
		if (secret_goes_to(&filter->rules->secrets[i], filter->destination))
			return text_format("with a stale placeholder, saved from another run; make "
					   "the program forget that key and read $%s again",
					   filter->rules->secrets[i].name);
	return text_copy("with a stale placeholder, saved from another run; give this run that "
			 "--secret too");
}

/* After a fault the target stays as it came, for the message. */
static const char *settle_target(struct http_message *request, bool is_governed)
{
	if (start_line_has_verb(&request->reader.line, "CONNECT"))
		return "a verb that would open a tunnel";
	if (!is_governed)
		return http_path_check(request->first);

	scoped_free char *target = text_copy(request->first);
	const char *fault = http_path_resolve(target);

	if (!fault)
		memcpy(request->first, target, strlen(target) + 1);
	return fault;
}

struct request_verdict request_filter_check(const struct request_filter *filter,
					    struct http_message *request)
{
	const char *verb = request->reader.line.verb;
	const bool is_governed = http_rules_govern(filter->rules, filter->destination);
	const char *fault = settle_target(request, is_governed);

	if (fault)
		return refusal(HTTP_STATUS_BAD_REQUEST, text_format("with %s", fault));

	struct request_verdict verdict = check_host(filter, request);

	if (!verdict.reason)
		verdict.reason = find_override(request, is_governed);
	if (!verdict.reason)
		verdict.reason = find_stray_placeholder(filter, request);
	if (!verdict.reason)
		verdict.reason = find_stale_placeholder(filter, request);
	if (!verdict.reason && is_governed &&
	    !http_rules_allow(filter->rules, filter->destination, verb, request->first)) {
		verdict.reason = text_copy("which no HTTP rule allows");
		verdict.rule = http_rule_allowing(filter->destination, verb, request->first);
	}
	if (verdict.reason && !verdict.status)
		verdict.status = HTTP_STATUS_FORBIDDEN;
	return verdict;
}

void request_verdict_free(struct request_verdict *verdict)
{
	free(verdict->reason);
	free(verdict->rule);
}
