/* The requests that HTTP rules allowed, as narrower rules. */
#pragma once

#include "base/vector.h"
#include "policy/tool/draft.h"
#include "policy/tool/endpoint.h"

/* What one HTTP rule allowed at one host and port. */
struct rule_use {
	char *rule;
	struct endpoint endpoint;
	struct text_list exact; /* a rule for each different request */
	bool needs_whole_rule;	/* since `exact` could not hold them all */
};

/* Starts zeroed. */
struct logged_requests {
	VECTOR(struct rule_use) uses;
	bool is_overfull;
};

void logged_requests_add(struct logged_requests *requests, const char *rule,
			 struct net_destination destination, const char *verb, const char *path);

/* Adds the rules to `draft`, which has all its hosts by now, and frees `requests`. */
void logged_requests_finish(struct logged_requests *requests, struct draft *draft);
