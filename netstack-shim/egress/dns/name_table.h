/*
 * The names that guests have been told of. Each has a stand-in address in 198.18.0.0/15 and one in
 * fd63:6f72:646f:6e00::/64, for as long as the sandbox runs. Knowing a stand-in allows nothing:
 * every connection is judged anew.
 */
#pragma once

#include "netstack-shim/egress/dns/resolver.h"

struct known_name {
	struct net_name name;
	uint32_t number;
	bool pinned;		       /* by --add-host */
	struct address_list addresses; /* none if only the proxy resolves it */
	int64_t expires;
};

/* `known` lasts as long as the process, and is NULL with an `error` as in struct resolution. */
typedef void name_table_done(void *self, int error, const struct known_name *known);

/* Enters the names of --add-host. */
struct name_table *name_table_create(struct egress *egress);

const struct known_name *name_table_find(const struct name_table *names,
					 const struct net_name *name);
const struct known_name *name_table_find_stand_in(const struct name_table *names,
						  const struct in6_addr *address);
struct in6_addr known_name_stand_in(const struct known_name *known, bool ipv6);

/* Enters a name without resolving it. Returns NULL if there are too many. */
const struct known_name *name_table_add(struct name_table *names, const struct net_name *name);

bool known_name_is_fresh(const struct known_name *known);

/* This sends the name off the host, so judge it first. `done` may be called before it returns. */
void name_table_resolve(struct name_table *names, const struct net_name *name,
			name_table_done *done, void *self);
