/* Which of the sandbox's interfaces an address belongs to. */
#pragma once

#include "netstack-shim/address.h"
#include "protocol/interfaces.h"

/* NULL unless the address is the sandbox's own. */
const struct interface *interface_of(struct in6_addr host);
/* The address that traffic to `host` comes from. The wildcard counts as the loopback. */
struct in6_addr interface_source(struct in6_addr host);
