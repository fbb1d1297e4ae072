#include "netstack-shim/egress/dns/name_table.h"

#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/monotonic.h"
#include "base/scoped.h"
#include "netstack-shim/egress/core/report.h"

enum {
	/* Long enough for the connection that follows a look-up to use its answer. */
	SHORTEST_VALIDITY_SECONDS = 2,
	LONGEST_VALIDITY_SECONDS = 300,
	/* No stand-in ends in .0 or .255, which some programs take for a network or a broadcast. */
	HOSTS_PER_BLOCK = 254,
};

static const struct in6_addr ipv4_base = {.s6_addr = {[10] = 0xff, 0xff, 198, 18}};
static const struct in6_addr ipv6_base = {.s6_addr = {0xfd, 0x63, 0x6f, 0x72, 0x64, 0x6f, 0x6e}};

struct waiter {
	STAILQ_ENTRY(waiter) link;
	name_table_done *done;
	void *self;
};

struct lookup {
	LIST_ENTRY(lookup) link;
	struct name_table *names;
	struct net_name name;
	STAILQ_HEAD(, waiter) waiters;
};

struct name_table {
	struct egress *egress;
	void *by_name; /* a tsearch(3) tree */
	struct known_name *by_number[MOST_NAMES];
	uint32_t count;
	LIST_HEAD(, lookup) lookups;
};

/* A known name starts with its name. */
static int compare(const void *left, const void *right)
{
	return strcmp(((const struct net_name *)left)->text,
		      ((const struct net_name *)right)->text);
}

static struct known_name *find(const struct name_table *names, const struct net_name *name)
{
	struct known_name **found = tfind(name, &names->by_name, compare);

	return found ? *found : NULL;
}

static struct known_name *enter(struct name_table *names, const struct net_name *name)
{
	struct known_name *known = find(names, name);

	if (known)
		return known;
	if (names->count == MOST_NAMES) {
		report_notice(
			names->egress,
			"the sandbox has resolved %d different names, and can resolve no more",
			MOST_NAMES);
		return NULL;
	}
	known = must_have(calloc(1, sizeof(*known)));
	known->name = *name;
	known->number = names->count;
	must_have(tsearch(known, &names->by_name, compare));
	return names->by_number[names->count++] = known;
}

const struct known_name *name_table_find(const struct name_table *names,
					 const struct net_name *name)
{
	return find(names, name);
}

const struct known_name *name_table_add(struct name_table *names, const struct net_name *name)
{
	return enter(names, name);
}

struct in6_addr known_name_stand_in(const struct known_name *known, bool ipv6)
{
	struct in6_addr address = ipv6 ? ipv6_base : ipv4_base;

	address.s6_addr[14] = (uint8_t)(known->number / HOSTS_PER_BLOCK);
	address.s6_addr[15] = (uint8_t)(known->number % HOSTS_PER_BLOCK + 1);
	return address;
}

const struct known_name *name_table_find_stand_in(const struct name_table *names,
						  const struct in6_addr *address)
{
	const uint32_t number = address->s6_addr[14] * HOSTS_PER_BLOCK + address->s6_addr[15] - 1U;

	if (number >= names->count)
		return NULL;

	const struct known_name *known = names->by_number[number];
	const struct in6_addr stand_in = known_name_stand_in(known, !net_address_is_ipv4(address));

	return IN6_ARE_ADDR_EQUAL(&stand_in, address) ? known : NULL;
}

bool known_name_is_fresh(const struct known_name *known)
{
	return known->pinned || monotonic_ms() < known->expires;
}

/* While the name servers are silent, the addresses that they gave before are the best guess. */
static const struct known_name *record(struct lookup *lookup, const struct resolution *resolution)
{
	struct known_name *known = resolution->error ? find(lookup->names, &lookup->name)
						     : enter(lookup->names, &lookup->name);
	const int seconds = MIN(MAX(resolution->seconds_valid, SHORTEST_VALIDITY_SECONDS),
				LONGEST_VALIDITY_SECONDS);

	if (known && resolution->error != EAGAIN) {
		known->addresses = resolution->addresses;
		known->expires = resolution->error ? 0 : monotonic_ms() + seconds * 1000;
	}
	return known && known->addresses.count > 0 ? known : NULL;
}

static void on_resolved(void *self, const struct resolution *resolution)
{
	scoped_free struct lookup *lookup = self;
	const struct known_name *known = record(lookup, resolution);
	const int error = resolution->error ? resolution->error : EAGAIN;

	LIST_REMOVE(lookup, link);
	while (!STAILQ_EMPTY(&lookup->waiters)) {
		scoped_free struct waiter *waiter = STAILQ_FIRST(&lookup->waiters);

		STAILQ_REMOVE_HEAD(&lookup->waiters, link);
		waiter->done(waiter->self, known ? 0 : error, known);
	}
}

void name_table_resolve(struct name_table *names, const struct net_name *name,
			name_table_done *done, void *self)
{
	const struct known_name *known = find(names, name);

	if (known && known_name_is_fresh(known)) {
		done(self, 0, known);
		return;
	}

	struct waiter *waiter = must_have(malloc(sizeof(*waiter)));
	struct lookup *lookup = LIST_FIRST(&names->lookups);

	*waiter = (struct waiter){.done = done, .self = self};
	while (lookup && compare(&lookup->name, name) != 0)
		lookup = LIST_NEXT(lookup, link);
	if (lookup) {
		STAILQ_INSERT_TAIL(&lookup->waiters, waiter, link);
		return;
	}
	lookup = must_have(malloc(sizeof(*lookup)));
	*lookup = (struct lookup){.names = names, .name = *name};
	STAILQ_INIT(&lookup->waiters);
	STAILQ_INSERT_TAIL(&lookup->waiters, waiter, link);
	LIST_INSERT_HEAD(&names->lookups, lookup, link);
	resolver_ask(names->egress->resolver, name, on_resolved, lookup);
}

_Static_assert((int)NET_MOST_VALUES < (int)MOST_NAMES, "every --add-host finds room");

struct name_table *name_table_create(struct egress *egress)
{
	struct name_table *names = must_have(calloc(1, sizeof(*names)));

	names->egress = egress;
	for (size_t i = 0; i < egress->rules.pin_count; i++) {
		const struct net_pin *pin = &egress->rules.pins[i];
		struct known_name *known = must_have(enter(names, &pin->name));

		known->pinned = true;
		address_list_add(&known->addresses, &pin->address);
	}
	return names;
}
