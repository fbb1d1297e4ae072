/* The values of the secrets: those from the plan, and those that the launcher's commands mint. */
#pragma once

#include <sys/queue.h>

#include "netstack-shim/egress/core/egress.h"
#include "policy/net/judge.h"

/* A request's wish for one value. What it points to is borrowed until `done`, or the withdrawal. */
struct wish {
	size_t secret;
	struct net_destination destination;
	const char *verb;
	const char *target;
	/* `value` is borrowed, and NULL after a failure. It is never called from vault_wish(). */
	void (*done)(void *self, const char *value);
	void *self;

	TAILQ_ENTRY(wish) link;
	bool is_queued;
};

struct vault *vault_create(struct egress *egress);

/* The value, if it is at hand; it is good until the loop's next turn. */
const char *vault_find(const struct vault *vault, size_t secret,
		       struct net_destination destination);

void vault_wish(struct vault *vault, struct wish *wish);
/* Does nothing unless the wish is open. */
void vault_withdraw(struct vault *vault, struct wish *wish);

/* For ORDER_MINTED. */
void vault_receive(struct vault *vault, const struct egress_order *order);
