/* --secret and --secret-from: which value may go where. The values themselves are not here. */
#pragma once

#include "policy/net/judge.h"

enum {
	SECRET_SHORTEST = 4,	  /* masking a shorter one would garble every reply */
	PLACEHOLDER_LETTERS = 30, /* with the mark, the 36 that GitHub's and npm's tokens have */
};

/* A placeholder is a public prefix, if any, then this mark and letters of this alphabet. */
#define PLACEHOLDER_MARK "cordon"
#define PLACEHOLDER_ALPHABET "abcdefghijklmnopqrstuvwxyz234567"

#define SECRET_SHAPE "one line of 4 to 8000 printable ASCII characters"

#define SECRET_HEADER "header:"
#define SECRET_QUERY "query:"

/* A further place of a request in which these hosts take the value. */
struct secret_place {
	const char *text; /* borrowed: header:NAME or query:NAME */
	struct net_rule_list hosts;
};

struct secret_rule {
	char *name;
	const char *command; /* borrowed; NULL if the value is the operator's variable */
	struct net_rule_list hosts;
	struct secret_place *places;
	size_t place_count;
};

/* Adds a --secret, after all other rules. Returns NULL, or what is wrong and the remedy. */
const char *secrets_add_host(struct net_rules *rules, const char *text);
/* Adds a --secret-from, after every --secret. Returns as secrets_add_host() does. */
const char *secrets_add_command(struct net_rules *rules, const char *text);
void secrets_free(struct net_rules *rules);

/* A name's address does not count: the certificate vouches only for the name. */
bool secret_goes_to(const struct secret_rule *secret, struct net_destination destination);
bool secrets_go_to(const struct net_rules *rules, struct net_destination destination);

/* Whether `text` is header:NAME or query:NAME, with a name that a request can have. */
bool secret_place_is_valid(const char *text);
bool secret_has_place(const struct secret_rule *secret, struct net_destination destination,
		      const char *place);

bool secret_is_usable(const char *value);
