/* The network options, parsed. judge.h applies them. */
#pragma once

#include <stdint.h>

#include "base/problem.h"
#include "base/text.h"
#include "policy/net/address.h"
#include "policy/net/name.h"
#include "protocol/net_settings.h"

enum net_rule_kind {
	NET_RULE_NAME,
	NET_RULE_DOMAIN, /* every name below it */
	NET_RULE_RANGE,
	NET_RULE_PUBLIC, /* every name and address, but no special address, even by a name */
};

#define NET_PUBLIC "@public"

struct net_rule {
	enum net_rule_kind kind;
	struct net_name name;
	struct net_range range;
	uint16_t first_port;
	uint16_t last_port;
	const char *written; /* borrowed: the rule or preset that this came from */
	bool is_for_bucket;  /* it opens a preset's bucket alone, and yields to any other rule */
};

struct net_rule_list {
	struct net_rule *items;
	size_t count;
};

/* An address that the operator vouches for. */
struct net_pin {
	struct net_name name;
	struct in6_addr address;
};

struct net_publication {
	uint16_t host_port; /* 0 asks for a free one */
	uint16_t guest_port;
};

/* Zeroed, it allows nothing. */
struct net_rules {
	struct net_rule_list allow;
	struct net_rule_list deny;
	struct net_pin *pins;
	size_t pin_count;
	struct net_publication published[NET_MOST_PUBLISHED];
	size_t published_count;
	struct http_rule *http;
	size_t http_count;
	struct secret_rule *secrets;
	size_t secret_count;
	bool lacks_broker;  /* so presets go without their buckets */
	bool is_open_ended; /* the run itself is to find out which hosts are wanted */
};

/* What a rule with no port means. */
enum net_bare_ports {
	NET_WEB_PORTS,
	NET_ALL_PORTS,
};

#define scoped_net_rules __attribute__((cleanup(net_rules_free))) struct net_rules

/* `rules` starts zeroed and borrows from `settings`. Free it after a failure too. */
int net_rules_parse(struct net_rules *rules, const struct net_settings *settings,
		    struct problem *problem);
void net_rules_free(struct net_rules *rules);

/* Adds a rule of --allow-net, which it borrows. Returns as net_rule_list_add() does. */
const char *net_rules_allow(struct net_rules *rules, const char *text);
/* The HTTP rule that comes with a rule of --allow-net, or NULL. */
const char *net_rule_bucket(const char *text);

/* Whether the operator has given an HTTP rule or a secret. */
bool net_settings_ask_for_broker(const struct net_settings *settings);
/* Whether any connection goes through the broker, if only that to a preset's bucket. */
bool net_settings_need_broker(const struct net_settings *settings);
/* Whether any connection could leave by TCP. */
bool net_settings_need_internet(const struct net_settings *settings);

void net_rule_list_append(struct net_rule_list *list, const struct net_rule *rule);

/* Adds one rule, or a preset's hosts. Returns NULL, or what is wrong with it and the remedy. */
const char *net_rule_list_add(struct net_rule_list *list, const char *text,
			      enum net_bare_ports bare);
