#include "netstack-shim/egress/broker/vault.h"

#include <stdio.h>
#include <string.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/core/wipe.h"
#include "policy/net/secrets.h"

/* A value that its command gave an expiry. It serves one host, which the command was told. */
struct lease {
	LIST_ENTRY(lease) link;
	size_t secret;
	char *host;
	char *value;
	struct event *expiry;
};

struct minting {
	char *host; /* NULL while the slot is free */
	size_t secret;
	struct wish *wish; /* NULL once it is withdrawn */
};

struct vault {
	struct egress *egress;
	LIST_HEAD(, lease) leases;
	TAILQ_HEAD(, wish) queue;
	struct minting mintings[EGRESS_MOST_MINTS];
};

struct vault *vault_create(struct egress *egress)
{
	struct vault *vault = must_have(calloc(1, sizeof(*vault)));

	vault->egress = egress;
	TAILQ_INIT(&vault->queue);
	return vault;
}

static struct lease *find_lease(const struct vault *vault, size_t secret, const char *host)
{
	struct lease *lease = LIST_FIRST(&vault->leases);

	while (lease && (lease->secret != secret || !text_equal(lease->host, host)))
		lease = LIST_NEXT(lease, link);
	return lease;
}

const char *vault_find(const struct vault *vault, size_t secret, struct net_destination destination)
{
	if (!vault->egress->rules.secrets[secret].command)
		return vault->egress->plan.values.items[secret];

	scoped_free char *host = net_host_text(destination);
	const struct lease *lease = find_lease(vault, secret, host);

	return lease ? lease->value : NULL;
}

static void end_lease(evutil_socket_t fd, short what, void *self)
{
	struct lease *lease = self;

	(void)fd;
	(void)what;
	LIST_REMOVE(lease, link);
	event_free(lease->expiry);
	wipe_free(lease->value);
	free(lease->host);
	free(lease);
}

static void begin_lease(struct vault *vault, const struct minting *minting,
			const struct egress_order *order)
{
	struct lease *lease = find_lease(vault, minting->secret, minting->host);

	if (lease)
		end_lease(-1, 0, lease);
	lease = must_have(malloc(sizeof(*lease)));
	*lease = (struct lease){
		.secret = minting->secret,
		.host = text_copy(minting->host),
		.value = text_copy(order->text),
		.expiry = must_have(evtimer_new(vault->egress->loop, end_lease, lease))};
	LIST_INSERT_HEAD(&vault->leases, lease, link);
	event_add(lease->expiry, &(struct timeval){.tv_sec = order->seconds});
}

static void dequeue(struct vault *vault, struct wish *wish)
{
	TAILQ_REMOVE(&vault->queue, wish, link);
	wish->is_queued = false;
}

static void start_minting(struct vault *vault, size_t slot, struct wish *wish)
{
	struct egress_event event = {
		.kind = EGRESS_MINT, .id = slot, .secrets = 1ULL << wish->secret};

	dequeue(vault, wish);
	vault->mintings[slot] =
		(struct minting){net_host_text(wish->destination), wish->secret, wish};
	EGRESS_SET(event.object, vault->mintings[slot].host);
	EGRESS_SET(event.verb, wish->verb);
	egress_event_set_path(&event, wish->target);
	report_event(&event);
}

static void fill_slots(struct vault *vault)
{
	for (size_t slot = 0; slot < EGRESS_MOST_MINTS && !TAILQ_EMPTY(&vault->queue); slot++)
		if (!vault->mintings[slot].host)
			start_minting(vault, slot, TAILQ_FIRST(&vault->queue));
}

void vault_wish(struct vault *vault, struct wish *wish)
{
	wish->is_queued = true;
	TAILQ_INSERT_TAIL(&vault->queue, wish, link);
	fill_slots(vault);
}

void vault_withdraw(struct vault *vault, struct wish *wish)
{
	if (wish->is_queued)
		dequeue(vault, wish);
	for (size_t slot = 0; slot < EGRESS_MOST_MINTS; slot++)
		if (vault->mintings[slot].wish == wish)
			vault->mintings[slot].wish = NULL;
}

/* Granting one may withdraw or add others, so each search starts afresh. */
static bool grant_one_from_leases(struct vault *vault)
{
	for (struct wish *wish = TAILQ_FIRST(&vault->queue); wish; wish = TAILQ_NEXT(wish, link)) {
		const char *value = vault_find(vault, wish->secret, wish->destination);

		if (value) {
			dequeue(vault, wish);
			wish->done(wish->self, value);
			return true;
		}
	}
	return false;
}

void vault_receive(struct vault *vault, const struct egress_order *order)
{
	if (order->id >= EGRESS_MOST_MINTS || !vault->mintings[order->id].host)
		return;

	const struct minting minting = vault->mintings[order->id];

	vault->mintings[order->id] = (struct minting){0};
	if (order->is_yes && order->seconds > 0)
		begin_lease(vault, &minting, order);
	free(minting.host);
	if (minting.wish)
		minting.wish->done(minting.wish->self, order->is_yes ? order->text : NULL);
	while (grant_one_from_leases(vault))
		continue;
	fill_slots(vault);
}
