/* The name that each stand-in address was handed out for. */
#pragma once

#include <netinet/in.h>

#include "base/id_map.h"

/* Starts zeroed. The egress process's cap on names bounds it. */
struct host_names {
	struct id_map by_address;
};

/* `address` is IPv4 or IPv6, as text. Anything else is ignored. */
void host_names_add(struct host_names *names, const char *address, const char *name);

/* An IPv4 address is given in its mapped form. Returns NULL if it is no stand-in. */
const char *host_names_find(const struct host_names *names, const struct in6_addr *address);

void host_names_free(struct host_names *names);
