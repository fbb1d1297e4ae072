/* The verdict on the head of a brokered request. */
#pragma once

#include "netstack-shim/egress/http/http_message.h"
#include "policy/net/judge.h"

struct request_filter {
	const struct net_rules *rules;
	const struct text_list *placeholders; /* one for each of the rules' secrets */
	struct net_destination destination;
	bool is_tls;
};

struct request_verdict {
	enum http_status status; /* of the refusal; 0 if it may go */
	char *reason;		 /* a clause to follow the request */
	char *rule;		 /* for --allow-http, if that would help */
	bool says_localhost;	 /* where it could have said the address */
};

/* If HTTP rules govern the host, this resolves the request's target in place. */
struct request_verdict request_filter_check(const struct request_filter *filter,
					    struct http_message *request);
void request_verdict_free(struct request_verdict *verdict);
