/* The addresses of one host. */
#pragma once

#include "netstack-shim/egress/core/egress.h"

struct address_list {
	size_t count;
	struct in6_addr items[MOST_ADDRESSES];
};

/* Drops a duplicate, and one too many. */
void address_list_add(struct address_list *list, const struct in6_addr *address);
